// The command, as far as it needs no toolkit.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "generator/project.hpp"

using namespace ptxbind::test;
using nlohmann::json;

TEST_CASE("bad input gets a plain message and writes nothing") {
  const Project project;
  project.write("fill.cu", fill_cu);
  project.write("fill.ptx", fill_ptx());
  project.write("other/fill.ptx", fill_ptx());
  project.write("notes.txt", "");
  project.write("empty.ptx", ".version 6.3\n.target sm_75\n.address_size 64\n");
  project.write("cut.PTX", fill_ptx().substr(0, 90));
  project.write("wide.cu", std::string("\xFF\xFE_\0_\0g\0l", 9));
  project.write("main.go", "package main\n");
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"missing.cu"}, "cannot read missing.cu"},
      {{"notes.txt"}, "not a .cu, .ptx or cuda2go"},
      {{"fill.cu"}, "no CUDA toolkit"},
      {{"fill.cu", "--nvcc", "none"}, "no such program"},
      {{"fill.ptx", "empty.ptx"}, "empty.ptx: it has no kernel"},
      {{"cut.PTX"}, "cut.PTX: line 4"},
      {{"wide.cu"}, "UTF-16"},
      {{"main.go"}, "not a cuda2go wrapper"},
      {{"fill.ptx", "other/fill.ptx"}, "would both become"},
      {{"fill.ptx", "--arch", "hopper"}, "'hopper' is not a target"},
      {{"fill.ptx", "--namespace", "a{} int b"}, "not a C++ namespace"},
      {{"fill.ptx", "--min-driver", "11.4"}, "runtime needs a driver for CUDA 11.8"},
      {{"fill.ptx", "--host-include", "none.h"}, "--host-include none.h"},
      {{"fill.ptx", "--compres"}, "unknown option --compres"},
      {{"fill.cu", "-arch=sm_80"}, "--arch"},
      {{}, "required"}};
  for (auto [words, message] : cases) {
    words.insert(words.begin(), {"generate", "-o", "out"});
    CHECK_THAT(fails(project.ptxbind(words, no_toolkit)), mentions(message));
    CHECK_FALSE(project.has("out"));
  }
}

TEST_CASE("generate replaces only its own output of the same source") {
  const Project project;
  project.write("a/fill.ptx", fill_ptx());
  project.write("b/fill.ptx", fill_ptx("sm_80", "7.0"));
  project.write("fill.cpp", "int main() {}\n");
  CHECK_THAT(fails(project.generate({"a/fill.ptx"})), mentions("fill.cpp exists and was not generated"));
  CHECK(project.read("fill.cpp") == "int main() {}\n");
  CHECK_FALSE(project.has("fill.hpp"));

  succeeds(project.generate({"a/fill.ptx", "-o", "out"}));
  CHECK_THAT(fails(project.generate({"b/fill.ptx", "-o", "out"})), mentions("was generated from"));
  project.write("a/fill.ptx", fill_ptx("sm_86", "7.1"));
  CHECK_THAT(succeeds(project.generate({"a/fill.ptx", "-o", "out"})),
             mentions("8.6 and later, drivers from CUDA 11.8"));
}

TEST_CASE("--check and inspect survive a CRLF checkout, and --check sees each kind of staleness") {
  const Project project;
  project.write("fill.ptx", fill_ptx());
  const auto check = [&](const std::string& option = "-q") {
    return project.generate({"--check", "fill.ptx", option});
  };
  CHECK_THAT(fails(check()), mentions("fill.hpp is missing"));
  succeeds(project.generate({"fill.ptx"}));
  for (const char* file : {"fill.ptx", "fill.hpp", "fill.cpp"}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char c : project.read(file)) text += c == '\n' ? "\r\n" : std::string(1, c);
    project.write(file, text);
  }
  succeeds(check());
  CHECK_THAT(succeeds(project.ptxbind({"inspect", "fill.hpp"})),
             mentions("fill(.u64 param_0, float param_1)"));

  CHECK_THAT(fails(check("--compress")), mentions("other options"));
  project.write("fill.ptx", fill_ptx("sm_80", "7.0"));
  CHECK_THAT(fails(check()), mentions("fill.ptx has changed"));
  project.write("fill.hpp", project.read("fill.hpp") + "int x;");
  CHECK_THAT(fails(check()), mentions("fill.hpp has been edited"));
}

TEST_CASE("a cuda2go wrapper that disagrees with its PTX is refused") {
  const Project project;
  project.write(
      "fill_wrapper.go",
      "func k_fill_async(x unsafe.Pointer, value int, cfg *config) {}\nconst p = `" + fill_ptx() + "`");
  CHECK_THAT(fails(project.generate({"fill_wrapper.go"})),
             mentions("parameter 2 is int (4 bytes), but .f32"));
}

TEST_CASE("a fork's Go wrapper gives its full signature, or a warning") {
  const Project project;
  const auto generate = [&](const std::string& functions) {
    project.write("w.go", functions + "\nconst p = `" + fill_ptx() + "`");
    return succeeds(project.generate({"-q", "w.go"}));
  };
  for (const char* function : {"func kFillAsync(to unsafe.Pointer, value float32, cfg *config) {}",
                               "// func k_fill_async(old int)\nfunc Launch(\n\tto *float32, // "
                               "(out)\n\tvalue float32,\n\tc *Config,\n) {}"}) {
    CHECK(generate(function).empty());
    CHECK_THAT(project.read("w.hpp"), mentions("Ptr<const void> to, ptxbind::Number<float> value"));
  }
  CHECK_THAT(generate("func other() {}"), mentions("no Go function is named for it"));
  CHECK_THAT(generate("func k_fill_async(to Handle, value float32, cfg *config)"),
             mentions("Go type Handle of `to`"));
  project.write("w.go",
                "func k_fill_async(to, value unsafe.Pointer, cfg *config)\nconst p = `" + fill_ptx() + "`");
  CHECK_THAT(fails(project.generate({"w.go"})), mentions("parameter 2 is const void*"));
}

TEST_CASE("imported PTX does not join halves in the way that the assembler gets wrong") {
  const Project project;
  project.write("k.ptx", fill_ptx() + R"(.entry join() {
  .reg .b64 %rd<4>;
  bfi.b64 %rd1, %rd0, %rd0, 16, 48;
  bfi.b64 %rd2, %rd1, %rd3, 32, 32;
  ret;
}
)");
  succeeds(project.generate({"k.ptx"}));
  CHECK_THAT(project.read("k.cpp"), mentions("mad.lo.u64 %rd2, %rd1, 4294967296") && !mentions("32, 32"));
}

TEST_CASE("imported PTX is checked as far as its names tell, and the rest is said") {
  const Project project;
  // Each type is a pair of the one before, so the name's text would have over 2^30 characters.
  std::string doubling = "_Z4huge1PIiiE";
  for (const char index : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTU"))
    doubling += fmt::format("S_IS{0}_S{0}_E", index);
  const auto entry = [](const std::string& name, const std::string& parameters) {
    return fmt::format(".entry {}({}) {{ ret; }}\n", name, parameters);
  };
  project.write("k.ptx", fill_ptx() + entry("_Z6taggedB2v1PK4Cell", ".param .u64 cells") +
                             entry("_Z6refersRf", ".param .u64 x") + entry("_Z5fewerii", ".param .u32 x") +
                             entry("marked", ".param .u64 .ptr .global .align 1 to") + entry(doubling, ""));
  CHECK_THAT(succeeds(project.generate({"k.ptx"})), mentions("refers: parameter 1 is a reference") &&
                                                        mentions("fewer: its name has 2 parameters") &&
                                                        mentions("cannot be demangled"));
  CHECK_THAT(project.read("k.hpp"),
             mentions("void tagged(const ptxbind::Launch& launch, ptxbind::Ptr<const void> cells)") &&
                 mentions("ptxbind::Ptr<const void> to"));

  project.write("k.ptx", fill_ptx() + entry("big", ".param .b8 bytes[4294967300]"));
  CHECK_THAT(fails(project.generate({"k.ptx"})), mentions("4294967300 bytes, and CUDA allows 32764"));
}

TEST_CASE("inspect shows the choice of image") {
  const Project project;
  succeeds(project.generate({source_path("tests/generator/cases/legacy_wrapper.go"), "--compress"}));
  const auto choice = [&](const char* sm, const char* driver) {
    const auto outcome =
        project.ptxbind({"inspect", "legacy_wrapper.cpp", "--json", "--sm", sm, "--driver", driver});
    return json::parse(outcome.output).at("modules").at(0).at("choice");
  };
  CHECK(choice("90", "12.0")["image"] == "sm_52");
  CHECK(choice("3.5", "12.0")["image"] == "sm_30");
  CHECK(choice("90", "10.0")["image"].is_null());
  CHECK_THAT(fails(project.ptxbind({"inspect", "legacy_wrapper.cpp", "--sm", "20"})),
             mentions("needs compute capability 3.0"));
}

TEST_CASE("inspect finds the tables in a program") {
  const Project project;
  const std::string listing =
      succeeds(project.ptxbind({"inspect", build_path("tests/generator/generator-tests")}));
  CHECK_THAT(listing, mentions("module format1") && mentions("kernel   lib::clear<int>(int* param_0)") &&
                          mentions("variable bias"));
  CHECK_THAT(fails(project.ptxbind({"inspect", build_path("tools/command/ptxbind")})),
             mentions("no kernel table"));
}

TEST_CASE("doctor reports the devices and the toolkit, and fails with no driver") {
  const Project project;
  std::vector<std::string> environment = no_toolkit;
  environment.emplace_back("PTXBIND_DRIVER=sim:sm=86,cuda=12.2,devices=2");
  const json report = json::parse(succeeds(project.ptxbind({"doctor", "--json"}, environment)));
  CHECK(report["driver"]["version"] == "12.2");
  CHECK(report["devices"][1]["capability"] == "8.6");
  CHECK_THAT(report["toolkit"]["problem"].get<std::string>(), mentions("no CUDA toolkit"));
  CHECK_THAT(fails(project.ptxbind({"doctor"}, {"PTXBIND_DRIVER=/nowhere/libcuda.so.1"})),
             mentions("/nowhere/libcuda.so.1"));
}

TEST_CASE("the reference wrappers are imported with no toolkit") {
  NEEDS_SHARED();
  const Project project;
  for (const std::string name : {"copyunpad", "exchange", "madd2"}) {
    succeeds(project.ptxbind({"generate", shared_path("reference/" + name + "_wrapper.go")}, no_toolkit));
  }
  const json report = json::parse(succeeds(project.ptxbind({"inspect", "copyunpad_wrapper.cpp", "--json"})));
  CHECK(report["modules"][0]["images"].size() == 13);
  CHECK_THAT(project.read("exchange_wrapper.hpp"), mentions("Int<unsigned char> PBC"));
}

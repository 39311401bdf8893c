// Loading modules that the driver's cache has never seen, and then again.
#include <filesystem>
#include <random>

#include <fmt/core.h>

#include <ptxbind/ptxbind.hpp>

#include "base/files.hpp"
#include "bench.hpp"
#include "driver/api.hpp"
#include "image/table_format.hpp"

namespace ptxbind::bench {
namespace {

using Texts = std::vector<std::string>;

/// A label of its own in each kernel makes the text new to the cache, and changes no code.
std::string made_new(std::string text) {
  static std::random_device random;
  for (auto at = text.find("\tret;"); at != std::string::npos; at = text.find("\tret;", at + 40)) {
    text.insert(at, fmt::format("new_{:08x}{:08x}:\n", random(), random()));
  }
  return text;
}

/// The PTX files in $PTXBIND_BENCH_MODULES, or else 64 copies of the three reference kernels.
Texts new_modules() {
  Texts texts;
  if (const char* folder = std::getenv("PTXBIND_BENCH_MODULES")) {
    for (const auto& file : std::filesystem::directory_iterator(folder))
      texts.push_back(made_new(read_file(file)));
    return texts;
  }
  const Texts kinds{embedded_ptx("exchange_wrapper"), embedded_ptx("copyunpad_wrapper"),
                    embedded_ptx("madd2_wrapper")};
  for (std::size_t i = 0; i < 64; ++i) texts.push_back(made_new(kinds[i % kinds.size()]));
  return texts;
}

double load_in_turn(const Texts& texts) {
  std::vector<cuda::Module> modules(texts.size());
  const double seconds = seconds_of([&] {
    for (std::size_t i = 0; i < texts.size(); ++i)
      driver::api().cuModuleLoadData(&modules[i], texts[i].c_str());
  });
  for (const cuda::Module module : modules) driver::api().cuModuleUnload(module);
  return seconds * 1e3;
}

double preload_all(const Texts& texts) {
  std::vector<Module> modules;
  for (const std::string& text : texts) modules.push_back(Module::from_ptx(text));
  return seconds_of([&] { preload(modules); }) * 1e3;
}

/// A table that holds only the text's machine code for this device.
std::string table_of_machine_code(std::string text) {
  cuda::Linker linker = nullptr;
  void* code = nullptr;
  std::size_t bytes = 0;
  driver::api().cuLinkCreate(0, nullptr, nullptr, &linker);
  driver::api().cuLinkAddData(linker, cuda::jit_input_ptx, text.data(), text.size() + 1, "", 0, nullptr,
                              nullptr);
  driver::api().cuLinkComplete(linker, &code, &bytes);
  image::Table table = image::table_from_ptx("machine code", text);
  const ir::Version version = table.images.front().version;
  table.images.clear();
  table.bodies.clear();
  image::add_cubin(table, {Device::current().capability()}, version, {static_cast<const char*>(code), bytes});
  driver::api().cuLinkDestroy(linker);
  return image::write_table(table);
}

double preload_tables(const Texts& tables) {
  return 1e3 * seconds_of([&] {
           std::vector<Module> modules;
           for (const std::string& table : tables) modules.emplace_back(table);
           preload(modules);
         });
}

/// Until the first `count` kernels have run.
double launch_first(std::size_t count) {
  Buffer<double> values(1);
  const std::vector<Kernel> kernels = Module::from_ptx(made_new(embedded_ptx("elembinop"))).kernels();
  return 1e3 * seconds_of([&] {
           for (std::size_t i = 0; i < count; ++i) kernels[i](linear(1), values, values, 1);
           synchronize();
         });
}

void run() {
  const Buffer<int> creates_the_context(1);
  compare("64 modules, empty cache",
          {{"cuModuleLoadData", [] { return load_in_turn(new_modules()); }},
           {"preload", [] { return preload_all(new_modules()); }}},
          1, "ms");
  const Texts texts = new_modules();
  compare("64 modules, warm cache",
          {{"cuModuleLoadData", [&] { return load_in_turn(texts); }},
           {"preload", [&] { return preload_all(texts); }}},
          7, "ms");
  Texts tables;
  for (const std::string& text : texts) tables.push_back(table_of_machine_code(text));
  compare("64 modules, cubins, unloading included", {{"preload", [&] { return preload_tables(tables); }}}, 7,
          "ms");
  compare("module of 88 kernels, empty cache",
          {{"cuModuleLoadData", [] { return load_in_turn({made_new(embedded_ptx("elembinop"))}); }},
           {"first launch", [] { return launch_first(1); }},
           {"all 88 launched", [] { return launch_first(88); }}},
          3, "ms");
}

const Section section("cold-start", run);

}  // namespace
}  // namespace ptxbind::bench

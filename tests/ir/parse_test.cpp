#include "ir/syntax/parse.hpp"

#include <bit>

#include "base/files.hpp"
#include "base/process.hpp"
#include "ir/kernels.hpp"
#include "ir/syntax/print.hpp"
#include "support/test.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using test::module_of;

namespace {

Instruction instruction(const std::string& text) {
  return std::get<Instruction>(parse_statements(text).at(0));
}

std::vector<std::int64_t> values_of(const Variable& variable) {
  std::vector<std::int64_t> values;
  values.reserve(variable.initializer.size());
  for (const Operand& value : variable.initializer) values.push_back(value.value);
  return values;
}

// The body of `k`, printed one statement after another.
std::string reprinted(const std::string& body, const std::string& before = {}) {
  std::string text = print(module_of(before + ".entry k() {" + body + "}"));
  text = text.substr(text.find("{\n", text.find(".entry")));
  std::erase(text, '\t');
  std::replace(text.begin(), text.end(), '\n', ' ');
  return text;
}

}  // namespace

TEST_CASE("an instruction is split into guard, opcode, modifiers and operands") {
  const Instruction load = instruction("@!%p1 ld.global.nc.L2::128B.v2.f32 {%f1, _}, [%rd2+-8];");
  CHECK(load.guard == Operand{.negated = true, .name = "%p1"});
  CHECK(load.opcode == "ld");
  CHECK(load.modifiers == std::vector<std::string>{"global", "nc", "L2::128B", "v2", "f32"});
  CHECK(load.operands[0].elements.size() == 2);
  CHECK(load.operands[1] == Operand{.kind = Operand::Kind::address, .name = "%rd2", .value = -8});
}

TEST_CASE("every form of operand prints as it was read") {
  const std::string text = GENERATE(
      "mov.u32 %r1, %tid.x;", "mov.u64 %rd1, table+16;", "setp.lt.and.f32 %p1|%p2, %f1, 0f3F800000, !%p3;",
      "add.f64 %fd1, %fd1, 0dFFF0000000000000;", "mov.b64 %rd1, -9223372036854775808;",
      "st.shared.u8 [64], 1;", "tex.2d.v4.f32.f32 {%f1, %f2, %f3, %f4}|%p1, [%rd1, {%f5, %f6}];",
      "call.uni (r), f, (x, y);", "call f, ();", "ret;");
  CHECK(print(instruction(text)) == text);
}

TEST_CASE("literals and constant expressions become numbers") {
  const auto value = [](const std::string& text) {
    return instruction("mov.b64 x, " + text + ";").operands[1].value;
  };
  CHECK(value("0xFFU") == 255);
  CHECK(value("017") == 15);
  CHECK(value("0b101") == 5);
  CHECK(value("(1 << 4) + 2 * 3 - ~0") == 23);
  CHECK(value("WARP_SZ - 1") == 31);
  CHECK(value("2 > 1 ? 7 : 8") == 7);
  CHECK(value("-1.5e-3") == std::bit_cast<std::int64_t>(-1.5e-3));
  CHECK(value("0f3F800000") == 0x3F800000);
  CHECK(value("1.0 / 4.0 + 1.0") == std::bit_cast<std::int64_t>(1.25));
  CHECK(value("-7 / 2") == -3);
  CHECK(value("-7 % 4") == 1);
  CHECK(value("-7 >> 1") == -4);
  CHECK(value("~0 >> 63") == 1);
  CHECK(value("-1 < 1U") == 0);
  CHECK(value("(.s64)~0 < 0") == 1);
}

TEST_CASE("a parameter's alignment is not its pointee's") {
  const Module module =
      module_of(".entry k(.param .u64 .ptr .global .align 1 p, .param .align 16 .b8 q[48]) { ret; }");
  const std::vector<Variable>& parameters = module.functions[0].parameters;
  CHECK(parameters[0].alignment() == 8);
  CHECK(parameters[0].attributes == ".ptr .global .align 1");
  CHECK(parameters[1].alignment() == 16);
  CHECK(parameters[1].size() == 48);
  CHECK(module_of(".entry k(.param .u32 .align 16 p) { ret; }").functions[0].parameters[0].alignment() == 4);
}

TEST_CASE("initialisers are flat, and as for ptxas a short row is not filled") {
  const Module module = module_of(R"(
    .global .u32 rows[][3] = {{1}, {2, 3}};
    .const .v2 .u16 pairs[2] = {{1, 2}, {3, 4}};
    .global .u8 bytes[8] = {0xFF(generic(rows)+4), 7};)");
  CHECK(module.variables[0].dimensions == std::vector<std::uint64_t>{2, 3});
  CHECK(values_of(module.variables[0]) == std::vector<std::int64_t>{1, 2, 3});
  CHECK(module.variables[1].size() == 8);
  CHECK_THAT(print(module), mentions("rows[2][3] = {{1, 2, 3}}") && mentions("{0xFF(generic(rows)+4), 7}"));
}

TEST_CASE("an array's element becomes an address") {
  CHECK_THAT(reprinted("mov.u64 a, table[3]; ld.global.u8 b, table[1 + 1];", ".global .u32 table[4];"),
             mentions("mov.u64 a, table+12; ld.global.u8 b, [table+8];"));
  CHECK_THROWS_WITH(reprinted("mov.u64 a, one[0];", ".global .u32 one;"), mentions("'one' is not an array"));
}

TEST_CASE("what old compilers and preprocessors write is read") {
  const Module module = parse(R"(.version 2.1
    .target sm_20
    .target texmode_independent
    # 7 "k.cu"
    .visible .func f(.param .u32 x)
    .global .samplerref s = { filter_mode = nearest, normalized_coords = 1 };
    #line 9 "k.cu"
    .align 8 .global .b8 bytes[8];)");
  CHECK(module.address_size == 64);
  CHECK(module.target_options == std::vector<std::string>{"texmode_independent"});
  CHECK_FALSE(module.functions.at(0).is_defined);
  CHECK(module.variables.at(1).alignment() == 8);
  CHECK_THAT(print(module),
             mentions("s = {filter_mode = nearest, normalized_coords = 1};") && !mentions("address_size"));
}

TEST_CASE("names that nested scopes repeat become unique") {
  CHECK(reprinted("{ .reg .b32 t; mov.b32 t, 1; } { .reg .b32 t; mov.b32 t, 2; }") ==
        "{ { .reg .b32 t; mov.b32 t, 1; } { .reg .b32 t$1_; mov.b32 t$1_, 2; } } ");
  CHECK_THAT(reprinted(".reg .b32 %r<9>; { .reg .b32 %r<2>; mov.b32 %r1, %r2; } mov.b32 %r1, 0;"),
             mentions("%r$1_<2>; mov.b32 %r$1_1, %r2; } mov.b32 %r1, 0;"));
  CHECK_THAT(reprinted(".reg .b32 %r<9>; { mov.b32 %r3, 0; .reg .b32 %r3; mov.b32 %r3, 1; }"),
             mentions("mov.b32 %r3, 0; .reg .b32 %r3$1_; mov.b32 %r3$1_, 1;"));
  CHECK_THAT(reprinted("bra L; { bra L; L: } L:"), mentions("bra L; { bra L$1_; L$1_: } L:"));
  CHECK_THAT(reprinted("{ .reg .v2 .b32 g; mov.b32 g.x, 1; }", ".global .u32 g;"),
             mentions("mov.b32 g$1_.x, 1;"));
  CHECK_THAT(reprinted(".reg .b32 t, t$1_; { .reg .b32 t; }"), mentions("{ .reg .b32 t$2_; }"));
}

TEST_CASE("debug information is read, and source lines survive printing") {
  const std::string text = R"(.entry k() {
      .loc 1 7 3, function_name $L__info_string0, inlined_at 1 20 5
      ret;
    }
    .file 1 "C:\\déjà vu\\k.cu", 1700000000, 99
    .section .debug_str { $L__info_string0: .b8 107, 0 })";
  CHECK_THAT(module_of(text).sections.at(0).text, mentions(".b8 107, 0"));
  const Module again = parse(print(module_of(text)));
  CHECK(again.files.at(0).path == "C:\\déjà vu\\k.cu");
  CHECK(std::get<Instruction>(again.functions[0].body[0]).source == SourcePosition{1, 7, 3});
}

TEST_CASE("a definition replaces its declaration, and bodies can be skipped") {
  const std::string text =
      test::kernel_text({.body = "call f;", .before = ".func f(); .func f() { { ret; } }"});
  const Module module = parse(text, Bodies::skip);
  REQUIRE(module.functions.size() == 2);
  CHECK(module.find_function("f")->is_defined);
  CHECK(module.find_function("k")->parameters.size() == 5);
  CHECK(module.find_function("k")->body.empty());
}

TEST_CASE("a byte-order mark, CRLF and a final NUL change nothing") {
  const std::string clean = test::kernel_text({"// comment\n/* and\nanother */ st.global.f32 [%ai], %s;"});
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : clean) saved += c == '\n' ? std::string("\r\n") : std::string(1, c);
  CHECK(print(parse(saved + '\0')) == print(parse(clean)));
}

TEST_CASE("errors give the line and the cause") {
  CHECK_THROWS_WITH(parse(""), "line 1: expected '.version', but the text ends");
  CHECK_THROWS_WITH(module_of(".entry k() {\n/* a\nb */ add.u32 x y;\n}"), "line 6: expected ';', found 'y'");
  CHECK_THROWS_WITH(module_of(".entry k() {}\n.entry k() {}"), "line 5: 'k' is defined twice");
  CHECK_THROWS_WITH(module_of(".global .u8 x[1] = {1, 2};"), "line 4: too many values for 'x'");
  CHECK_THROWS_WITH(module_of(".global .u64 x = 99999999999999999999;"), mentions("at most 64 bits"));
  CHECK_THROWS_WITH(module_of("\x7f"
                              "ELF"),
                    "line 4: byte 0x7f is not PTX text");
}

TEST_CASE("printed PTX assembles to the same machine code") {
  NEEDS_NVCC();
  NEEDS_SHARED();
  const TemporaryDirectory directory;
  const auto compile = [&](const char* kind, const std::string& source, const char* output) {
    const Outcome outcome =
        run({test::nvcc_path(), "-arch=sm_90", kind, source, "-o", output}, {}, directory.path());
    INFO(outcome.output);
    REQUIRE(outcome.exit_code == 0);
    return read_file(directory.path() / output);
  };
  const std::string ptx = compile("-ptx", test::shared_path("reference/elembinop.cu"), "k.ptx");
  const std::string original = compile("-cubin", "k.ptx", "k.cubin");
  write_file(directory.path() / "k.ptx", print(parse(ptx)));
  const bool is_same = compile("-cubin", "k.ptx", "k.cubin") == original;
  CHECK(is_same);
}

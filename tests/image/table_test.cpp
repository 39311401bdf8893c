#include <random>

#include "image/table_format.hpp"
#include "support/test.hpp"

using namespace ptxbind;
using namespace ptxbind::image;

namespace {

std::string ptx_for(const std::string& target) {
  return "// a comment\n.version 7.8\n.target " + target +
         "\n.address_size 64\n.global .u32 total;\n.entry add(.param .u64 p, .param .f32 a, .param .align 8 "
         ".b8 s[24]) { ret; }\n";
}

Table sample() {
  Table table = table_from_ptx("sample", ptx_for("sm_80"));
  add_ptx(table, ptx_for("sm_90"));
  add_cubin(table, parse_target("90"), {9, 0}, std::string("\0\xff\n", 3));
  table.kernels[0].symbols = {"add", "", "add_90"};
  table.kernels[0].parameters[2].pointer_offsets = {8, 16};
  table.variables[0].symbols = {"total", "total", "total"};
  return table;
}

}  // namespace

TEST_CASE("targets with equal PTX share a body, however the file was saved") {
  Table table = table_from_ptx("sample", ptx_for("sm_80"));
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : ptx_for("sm_86")) saved += c == '\n' ? "\r\n" : std::string(1, c);
  add_ptx(table, saved);
  CHECK(table.bodies.size() == 1);
  CHECK(code_of(table, table.images[1]) == ptx_for("sm_86").substr(13));
  CHECK(signature_of(table.kernels[0]) == "add(.u64, .f32, .b8[24])");
}

TEST_CASE("a table survives writing, and is found among other bytes") {
  const Compression compression = GENERATE(Compression::none, Compression::zstd);
  const Table table = sample();
  const std::string file = "junk ptxbind table junk\n" + write_table(table, compression) + "junk";
  const auto found = find_tables(file);
  REQUIRE(found.size() == 1);
  const Table read = read_table(found[0]);
  CHECK(read.bodies == table.bodies);
  CHECK(read.kernels[0].symbols == table.kernels[0].symbols);
  CHECK(read.kernels[0].parameters == table.kernels[0].parameters);
  CHECK(read.variables[0].symbols == table.variables[0].symbols);
  CHECK(to_string(read.images[2]) == "sm_90 cubin");
}

TEST_CASE("damage to a table's content is always noticed") {
  const std::string bytes = write_table(sample(), GENERATE(Compression::none, Compression::zstd));
  std::mt19937 random(1);
  const std::size_t content = bytes.find('\n') + 1;
  for (int i = 0; i < 200; ++i) {
    std::string damaged = bytes;
    damaged[content + random() % (bytes.size() - content)] ^= static_cast<char>(1 + random() % 255);
    CHECK_THROWS_WITH(read_table(damaged), mentions("damaged"));
    CHECK_THROWS_WITH(read_table(bytes.substr(0, random() % bytes.size())), mentions("damaged"));
  }
}

TEST_CASE("a table of a newer format asks for a newer library") {
  CHECK_THROWS_WITH(read_table("ptxbind table 2 anything\n"),
                    mentions("format 2") && mentions("Update the library"));
}

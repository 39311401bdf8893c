#include "base/files.hpp"

#include "support/test.hpp"

using namespace ptxbind;

TEST_CASE("a file comes back byte for byte, under any name") {
  const TemporaryDirectory directory;
  const std::string bytes("a\0b\r\n", 5);
  write_file(directory.path() / "é x.ptx", bytes);
  CHECK(read_file(directory.path() / "é x.ptx") == bytes);
  CHECK_THROWS_WITH(read_file(directory.path() / "absent"), mentions("absent") && mentions("No such file"));
  CHECK_THROWS_WITH(read_file(directory.path()), mentions("directory"));
  CHECK_THROWS_WITH(write_file(directory.path() / "no/folder", ""), mentions("cannot write"));
}

TEST_CASE("text loses its byte-order mark and CRLF") {
  CHECK(normalize_text("\xEF\xBB\xBFone\r\ntwo\r\n\r\n") == "one\ntwo\n\n");
  CHECK(normalize_text("a\rb\nc") == "a\rb\nc");
  CHECK(normalize_text("only\rreturns\r") == "only\nreturns\n");
}

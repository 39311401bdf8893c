#include "base/fail.hpp"
#include "base/files.hpp"
#include "bench.hpp"
#include "image/table_format.hpp"

namespace ptxbind::bench {

std::string embedded_ptx(std::string_view module) {
  const std::string program = read_file("/proc/self/exe");
  for (const std::string_view bytes : image::find_tables(program)) {
    const image::Table table = image::read_table(bytes);
    if (table.name == module) return image::code_of(table, table.images.back());
  }
  fail("this program has no module {}", module);
}

}  // namespace ptxbind::bench

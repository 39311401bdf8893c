#include "inspect.hpp"

#include "base/fail.hpp"
#include "base/files.hpp"
#include "image/table_format.hpp"
#include "output/stamp.hpp"
#include "text/literal.hpp"

namespace ptxbind::generator {

std::vector<image::Table> read_tables(const std::filesystem::path& path) {
  std::string bytes = read_file(path);
  if (is_generated(bytes)) {
    if (path.extension() == ".hpp") return read_tables(std::filesystem::path(path).replace_extension(".cpp"));
    if (path.extension() == ".h") return read_tables(std::filesystem::path(path).replace_extension(".c"));
    bytes = literals_of(bytes);
  }
  std::vector<image::Table> tables;
  for (const std::string_view table : image::find_tables(bytes)) tables.push_back(image::read_table(table));
  if (tables.empty()) {
    fail("{} holds no kernel table: it is not a generated file, nor built from one", path.string());
  }
  return tables;
}

}  // namespace ptxbind::generator

#include "batch/dump.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/settings.hpp"

namespace ptxbind::detail {

void prepare_dump_folder() {
  const std::filesystem::path folder = setting("PTXBIND_DUMP");
  std::error_code error;
  if (!folder.empty()) create_directories(folder, error);
  if (error) fail("PTXBIND_DUMP: cannot make the folder {}: {}", folder.string(), error.message());
}

void dump_if_asked(const opt::RewrittenKernel& kernel, std::string_view title) {
  const std::filesystem::path folder = setting("PTXBIND_DUMP");
  if (folder.empty()) return;
  constexpr std::size_t longest_name = 80;
  std::string name;
  for (const char c : title.substr(0, longest_name)) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (is_plain || !name.ends_with('_')) name += is_plain ? c : '_';
  }
  const std::string stem = folder / fmt::format("{}-{:016x}", name, stable_hash(kernel.ptx));
  prepare_dump_folder();
  try {
    write_file(stem + ".ptx", kernel.ptx);
    write_file(stem + ".log", kernel.log);
  } catch (const std::exception& error) {
    fail("PTXBIND_DUMP: {}", error.what());
  }
}

}  // namespace ptxbind::detail

#include "batch/dump.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/settings.hpp"

namespace ptxbind::detail {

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
  try {
    std::filesystem::create_directories(folder);
    write_file(stem + ".ptx", kernel.ptx);
    write_file(stem + ".log", kernel.log);
  } catch (const std::exception& error) {
    fail("PTXBIND_DUMP: {}", error.what());
  }
}

}  // namespace ptxbind::detail

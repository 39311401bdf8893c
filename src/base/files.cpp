#include "base/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/fail.hpp"

namespace ptxbind {

std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) fail("cannot read {}: {}", path.string(), error.message());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size))) {
    fail("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  if (!file) fail("cannot write {}: {}", path.string(), std::strerror(errno));
}

std::string normalize_text(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string clean;
  clean.reserve(text.size());
  for (auto end = text.find("\r\n"); end != std::string_view::npos; end = text.find("\r\n")) {
    clean += text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  clean += text;
  // Among line feeds a lone CR is no line end to every compiler, so it stays.
  if (clean.find('\n') >= clean.size() - 1) std::ranges::replace(clean, '\r', '\n');
  return clean;
}

TemporaryDirectory::TemporaryDirectory(const std::filesystem::path& parent) {
  std::error_code error;
  std::string pattern =
      (parent.empty() ? std::filesystem::temp_directory_path(error) : parent) / "ptxbind-XXXXXX";
  if (error) fail("cannot use the temporary directory (TMPDIR): {}", error.message());
  if (mkdtemp(pattern.data()) == nullptr) fail("cannot create {}: {}", pattern, std::strerror(errno));
  path_ = pattern;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace ptxbind

#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ptxbind {

/// A file's bytes. The error names the path and the system's reason.
std::string read_file(const std::filesystem::path& path);

/// Text as an editor may have saved it, without its byte-order mark and with LF line ends.
std::string normalize_text(std::string_view text);

/// A directory of its own under the system's temporary one, removed with its contents.
class TemporaryDirectory {
 public:
  /// `parent` stands in for the system's directory unless it is empty.
  explicit TemporaryDirectory(const std::filesystem::path& parent);
  TemporaryDirectory() : TemporaryDirectory(std::filesystem::path()) {}
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Creates or replaces a file. Not atomic: write beside the destination and rename for that.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace ptxbind

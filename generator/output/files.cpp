#include "output/files.hpp"

#include <unistd.h>

#include <deque>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

namespace fs = std::filesystem;

/// Written beside its destination, and removed unless it is put in place.
class Draft {
 public:
  explicit Draft(const fs::path& destination)
      : destination_(destination), path_(fmt::format("{}.{}.tmp", destination.string(), getpid())) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  void write(std::string_view bytes) const {
    std::error_code error;
    const fs::path directory = absolute(destination_).parent_path();
    create_directories(directory, error);
    if (error) fail("cannot create the directory {}: {}", directory.string(), error.message());
    if (is_directory(destination_)) fail("cannot write {}: it is a directory", destination_.string());
    write_file(path_, bytes);
  }

  void put_in_place() const { rename(path_, destination_); }

 private:
  fs::path destination_;
  fs::path path_;
};

std::string for_make(const std::string& path) {
  return replace_all(replace_all(replace_all(path, " ", "\\ "), "#", "\\#"), "$", "$$");
}

}  // namespace

bool is_on_disk(const OutputFile& file) {
  std::error_code missing;
  return file_size(file.path, missing) == file.bytes.size() && read_file(file.path) == file.bytes;
}

void write_changed(const std::vector<OutputFile>& files) {
  std::deque<Draft> drafts;
  for (const OutputFile& file : files) {
    if (!is_on_disk(file)) drafts.emplace_back(file.path).write(file.bytes);
  }
  for (const Draft& draft : drafts) draft.put_in_place();
}

std::string depfile_rule(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  return fmt::format("{}: \\\n  {}\n", join(outputs, " ", for_make), join(inputs, " \\\n  ", for_make));
}

}  // namespace ptxbind::generator

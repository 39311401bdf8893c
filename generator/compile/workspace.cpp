#include "compile/workspace.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "text/identifier.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {

namespace fs = std::filesystem;

namespace {

/// nvcc's shell sees the workspace's own path.
fs::path temporary_root() {
  std::error_code error;
  const fs::path usual = fs::canonical(fs::temp_directory_path(error), error);
  return is_safe_in_quotes(usual.string()) ? fs::path() : "/tmp";
}

}  // namespace

PathMap::PathMap(const Source& source, const Options& options) {
  links_.push_back({"source-" + identifier(source.stem), source.path.parent_path()});
  for (const IncludeDirectory& directory : options.include_directories)
    links_.push_back({fmt::format("include-{}", links_.size()), directory.path});
  for (const auto use : {IncludeDirectory::Use::user, IncludeDirectory::Use::system}) {
    for (std::size_t i = 0; i < options.include_directories.size(); ++i) {
      if (options.include_directories[i].use == use)
        search_path_.push_back({links_[i + 1].name, use == IncludeDirectory::Use::system});
    }
  }
  source_ = links_.front().name + '/' + source.path.filename().string();
}

std::string PathMap::to_user(std::string_view text) const {
  std::string result(text);
  for (const Link& link : links_)
    result = replace_all(result, link.name + '/', (link.directory / "").string());
  return result;
}

Workspace::Workspace(const std::vector<Source>& sources, const Options& options,
                     const std::vector<Toolkit>& toolkits)
    : directory_(temporary_root()), path_(fs::canonical(directory_.path())) {
  std::vector<fs::path> theirs;
  for (const Toolkit& toolkit : toolkits) {
    for (const fs::path& directory : toolkit.include_directories)
      theirs.push_back(fs::weakly_canonical(directory));
  }
  for (const Source& source : sources) {
    const PathMap paths(source, options);
    for (const PathMap::Link& link : paths.links()) {
      const fs::path directory = fs::weakly_canonical(fs::current_path() / link.directory);
      if (has_link(link.name) || std::ranges::count(theirs, directory) > 0) continue;
      fs::create_symlink(directory, path_ / link.name);
    }
  }
}

bool Workspace::has_link(const std::string& name) const { return fs::is_symlink(path_ / name); }

std::string Workspace::new_job() { return fmt::format("job{:07}", jobs_++); }

}  // namespace ptxbind::generator

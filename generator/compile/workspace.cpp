#include "compile/workspace.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "text/identifier.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {

namespace fs = std::filesystem;

PathMap::PathMap(const Source& source, const Options& options) {
  links_.push_back({"source-" + identifier(source.stem), source.path.parent_path()});
  for (const fs::path& directory : options.include_directories) {
    links_.push_back({fmt::format("include-{}", links_.size()), directory});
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
    : path_(fs::canonical(directory_.path())) {
  std::vector<fs::path> theirs;
  for (const Toolkit& toolkit : toolkits) {
    for (const fs::path& directory : toolkit.include_directories)
      theirs.push_back(fs::weakly_canonical(directory));
  }
  for (const Source& source : sources) {
    const PathMap paths(source, options);
    for (const PathMap::Link& link : paths.links()) {
      const fs::path directory = fs::weakly_canonical(fs::current_path() / link.directory);
      if (fs::is_symlink(path_ / link.name) || std::ranges::count(theirs, directory) > 0) continue;
      fs::create_symlink(directory, path_ / link.name);
    }
  }
}

std::string Workspace::new_job() { return fmt::format("job{:07}", jobs_++); }

}  // namespace ptxbind::generator

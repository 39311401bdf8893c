// Compilers never see the user's directories, only links to them with fixed names. So their output is the
// same wherever the sources lie, and no path reaches the shell that nvcc runs its steps in.
#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "compile/toolkit.hpp"
#include "options.hpp"
#include "source.hpp"

namespace ptxbind::generator {

/// The names under which the compiler sees one source and its headers.
class PathMap {
 public:
  struct Link {
    std::string name;
    std::filesystem::path directory;  ///< as the user wrote it
  };

  struct Searched {
    std::string link;
    bool is_system;
  };

  PathMap(const Source& source, const Options& options);

  /// The source's directory, then each of Options::include_directories.
  const std::vector<Link>& links() const { return links_; }

  /// The links that headers are looked for in, in order.
  const std::vector<Searched>& search_path() const { return search_path_; }

  /// `source-axpy/axpy.cu`
  const std::string& source() const { return source_; }

  /// A path or a message, with the user's directories in place of the links.
  std::string to_user(std::string_view text) const;

 private:
  std::vector<Link> links_;
  std::vector<Searched> search_path_;
  std::string source_;
};

/// The directory that compilers run in.
class Workspace {
 public:
  /// A toolkit's own headers get no link: the compiler finds them anyway, and they are not the user's.
  Workspace(const std::vector<Source>& sources, const Options& options, const std::vector<Toolkit>& toolkits);

  const std::filesystem::path& path() const { return path_; }

  bool has_link(const std::string& name) const;

  /// A name that no other job has, for files of its own.
  std::string new_job();

 private:
  TemporaryDirectory directory_;
  std::filesystem::path path_;
  std::atomic<int> jobs_{0};
};

}  // namespace ptxbind::generator

// The headers that the compiler looked for. One that appears, or goes, changes its result as an edit does.
#pragma once

#include <compare>
#include <set>
#include <string>
#include <vector>

#include "compile/workspace.hpp"

namespace ptxbind::generator {

/// Paths are as the compiler sees them.
struct Search {
  std::string beside{};  ///< the directory that a name in quotes is tried in first; otherwise empty
  std::string name{};
  std::string found{};                              ///< empty if none of the user's directories has it
  bool is_test = false;                             ///< by `__has_include`, whose failure is no error
  auto operator<=>(const Search&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

struct Searches {
  std::vector<std::string> directories{};  ///< the user's, in the order that they are searched
  std::set<Search> all{};

  /// The files that are tried, in order.
  std::vector<std::string> candidates(const Search& search) const;

  /// The first of them that exists now; empty if none does.
  std::string first_found(const Search& search, const PathMap& paths) const;
};

/// Those that the user's files among `files` name.
/// Conditions are not weighed, so some may never have been made.
Searches find_searches(const std::set<std::string>& files, std::vector<std::string> directories,
                       const Source& source, const Options& options);

}  // namespace ptxbind::generator

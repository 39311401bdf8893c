// Other people's projects, outside the checkout, and the ways in which ptxbind reaches them.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/process.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

using Words = std::vector<std::string>;

/// Why a test that needs these programs cannot run; empty if it can.
std::string obstacle(std::initializer_list<const char*> programs);

#define NEEDS_PROGRAMS(...)                             \
  do {                                                  \
    const std::string reason = obstacle({__VA_ARGS__}); \
    SKIP_UNLESS(reason.empty(), reason);                \
  } while (false)

/// Of a repository whose branch `main` holds the working tree as it is now.
const std::string& git_url();

/// Builds a release archive of that with no toolkit, installs it, moves the install and deletes the rest.
/// The path has blanks and accents in it.
std::filesystem::path install_release(const Words& options);

/// One such install with both libraries, for all the tests.
const std::filesystem::path& shared_install();

/// A symbolic link to it, for tools that cannot read what pkg-config prints for such a path.
std::filesystem::path shared_install_as(const std::string& name);

/// The setting of LD_LIBRARY_PATH that looks in this folder first. A static program finds the simulator so.
std::string library_path(const std::filesystem::path& folder);

/// A folder with a blank and an accent in its name, reached through a symbolic link.
class Consumer {
 public:
  /// Starts as a copy of a folder of the checkout. Its commands find the ptxbind under `prefix`, if any.
  explicit Consumer(const std::string& folder, const std::filesystem::path& prefix = {});

  std::filesystem::path path(const std::string& name = {}) const { return folder_ / name; }
  void write(const std::string& name, const std::string& text) const;

  Outcome attempt(const Words& command, const Words& environment = {}) const;

  /// The output of a command that must succeed.
  std::string run(const Words& command, const Words& environment = {}) const;

 private:
  TemporaryDirectory root_;
  std::filesystem::path folder_;
  Words environment_;
};

}  // namespace ptxbind::test

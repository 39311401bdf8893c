#include "adoption/consumer.hpp"

#include <cstdlib>

namespace ptxbind::test {
namespace {

namespace fs = std::filesystem;

const fs::path& workspace() {
  static const TemporaryDirectory directory;
  return directory.path();
}

/// The same for every command, whatever the user has configured.
Words common_environment() {
  const std::string toolkit = nvcc_path().empty() ? "" : fs::path(nvcc_path()).parent_path().string() + ":";
  return {"PATH=" + toolkit + std::getenv("PATH"),
          "CXX=" + (workspace() / "c++").string(),
          std::string("PTXBIND_TEST_CXX=") + HOST_COMPILER_COMMAND,
          "XDG_CACHE_HOME=" + (workspace() / "cache").string(),
          "GIT_CONFIG_GLOBAL=/dev/null",
          "LC_ALL=C.UTF-8",
          "MAKEFLAGS="};
}

std::string output_of(const Outcome& outcome, const Words& command) {
  CAPTURE(command);
  INFO(outcome.output);
  REQUIRE(outcome.exit_code == 0);
  return outcome.output;
}

void run_in(const fs::path& folder, const Words& command) {
  output_of(run(command, common_environment(), folder), command);
}

std::string make_repository() {
  fs::copy_file(source_path("tests/adoption/reuse_objects.sh"), workspace() / "c++");
  fs::permissions(workspace() / "c++", fs::perms::owner_all);
  const fs::path repository = workspace() / "ptxbind.git";
  run_in(workspace(), {"git", "init", "--bare", "--initial-branch=main", repository});
  const auto git = [&](Words words) {
    words.insert(words.begin(), {"git", "--git-dir", repository, "--work-tree=.", "-c", "user.name=test",
                                 "-c", "user.email=test@localhost"});
    run_in(source_path(""), words);
  };
  git({"add", "--all"});
  git({"commit", "--message=The working tree"});
  return "file://" + repository.string();
}

}  // namespace

std::string obstacle(std::initializer_list<const char*> programs) {
  if constexpr (IS_INSTRUMENTED) return "other projects cannot link an instrumented build";
  Words needed{"git", "meson", "ninja", "pkg-config"};
  needed.insert(needed.end(), programs.begin(), programs.end());
  for (const std::string& program : needed) {
    const bool found = program == "nvcc" ? !nvcc_path().empty()
                                         : run({"sh", "-c", "command -v \"$0\"", program}).exit_code == 0;
    if (!found) return "needs " + program;
  }
  return {};
}

const std::string& git_url() {
  static const std::string url = make_repository();
  return url;
}

fs::path install_release(const Words& options) {
  static int installs = 0;
  const TemporaryDirectory scratch;
  run_in(scratch.path(),
         {"git", "archive", "--remote", git_url(), "--prefix=ptxbind/", "--output=ptxbind.tar.gz", "main"});
  run_in(scratch.path(), {"tar", "-xf", "ptxbind.tar.gz"});
  Words setup{"meson",
              "setup",
              "build",
              "ptxbind",
              "--prefix",
              scratch.path() / "first",
              "-Dtoolkit=disabled",
              "-Dtests=false",
              "-Doptimization=0"};
  setup.insert(setup.end(), options.begin(), options.end());
  run_in(scratch.path(), setup);
  run_in(scratch.path(), {"meson", "install", "-C", "build"});
  fs::path moved = workspace() / ("moved déjà " + std::to_string(++installs));
  fs::rename(scratch.path() / "first", moved);
  return moved;
}

const fs::path& shared_install() {
  static const fs::path prefix = install_release({"-Ddefault_library=both"});
  return prefix;
}

fs::path shared_install_as(const std::string& name) {
  fs::create_directory_symlink(shared_install(), workspace() / name);
  return workspace() / name;
}

std::string library_path(const fs::path& folder) {
  const char* rest = std::getenv("LD_LIBRARY_PATH");
  return "LD_LIBRARY_PATH=" + folder.string() + (rest != nullptr ? std::string(":") + rest : "");
}

Consumer::Consumer(const std::string& folder, const fs::path& prefix)
    : folder_(root_.path() / "my prøject"), environment_(common_environment()) {
  git_url();  // Puts the compiler in place.
  fs::create_directory(root_.path() / "deeper");
  fs::copy(source_path(folder), root_.path() / "deeper/café x", fs::copy_options::recursive);
  fs::create_directory_symlink("deeper/café x", folder_);
  environment_.push_back("PWD=" + folder_.string());
  if (prefix.empty()) return;
  environment_.push_back("PKG_CONFIG_PATH=" + (prefix / "lib/pkgconfig").string());
  environment_.push_back("CMAKE_PREFIX_PATH=" + prefix.string());
}

void Consumer::write(const std::string& name, const std::string& text) const {
  fs::create_directories(path(name).parent_path());
  write_file(path(name), text);
}

Outcome Consumer::attempt(const Words& command, const Words& environment) const {
  Words all = environment_;
  all.insert(all.end(), environment.begin(), environment.end());
  return ptxbind::run(command, all, folder_);
}

std::string Consumer::run(const Words& command, const Words& environment) const {
  return output_of(attempt(command, environment), command);
}

}  // namespace ptxbind::test

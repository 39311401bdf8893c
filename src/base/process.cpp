#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/fail.hpp"

namespace ptxbind {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& additions) {
  std::vector<std::string> settings = additions;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    if (std::ranges::none_of(additions, [&](const std::string& added) { return added.starts_with(name); })) {
      settings.emplace_back(inherited);
    }
  }
  return settings;
}

std::string read_all(int descriptor) {
  std::string bytes;
  char chunk[16384];
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk))) > 0;) {
    bytes.append(chunk, count);
  }
  return bytes;
}

}  // namespace

Outcome run(const std::vector<std::string>& command, const std::vector<std::string>& environment,
            const std::filesystem::path& directory) {
  const std::vector<std::string> settings = environment_with(environment);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot run {}: {}", command.front(), std::strerror(errno));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  if (!directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 pointers_to(command).data(), pointers_to(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  Outcome outcome{.output = read_all(ends[0])};
  close(ends[0]);
  if (error != 0) fail("cannot run {}: {}", command.front(), std::strerror(error));

  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  outcome.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return outcome;
}

}  // namespace ptxbind

#include "base/exit_message.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/fail.hpp"

namespace ptxbind {

// `cat` first copies a pipe, which stays empty and ends when this process does, and then the text's file.
ExitMessage::ExitMessage() : file_(memfd_create("ptxbind report", MFD_CLOEXEC)) {
  int ends[2];
  if (file_ < 0 || pipe2(ends, O_CLOEXEC) != 0) fail("cannot prepare the report: {}", std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, file_, file_);  // This keeps it open in the child.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);  // Ctrl-C must not end it too.
  std::string words[] = {"cat", "-", fmt::format("/proc/self/fd/{}", file_)};
  char* command[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, "/bin/cat", &actions, &attributes, command, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  if (error != 0) fail("cannot run /bin/cat, which prints the report: {}", std::strerror(error));
}

void ExitMessage::set(std::string_view text) const {
  if (pwrite(file_, text.data(), text.size(), 0) != std::ssize(text) ||
      ftruncate(file_, std::ssize(text)) != 0)
    fail("cannot keep the report: {}", std::strerror(errno));
}

}  // namespace ptxbind

#pragma once

#include <string_view>

namespace ptxbind {

/// Text for standard error once this process has ended, however it does. Go programs, for one, end without
/// C's exit handlers. A child process waits for that, so this lasts as long as the process.
class ExitMessage {
 public:
  ExitMessage();
  ExitMessage(const ExitMessage&) = delete;
  ExitMessage& operator=(const ExitMessage&) = delete;

  void set(std::string_view text) const;

 private:
  int file_;
};

}  // namespace ptxbind

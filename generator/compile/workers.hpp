#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace ptxbind::generator {

/// Forked copies of this process that each run one function, for a library that lets one thread in at a time.
class Workers {
 public:
  using Message = std::vector<std::string>;
  using Service = std::function<Message(const Message&)>;

  /// Forks, so no other thread may be running.
  Workers(std::size_t count, const Service& service);

  /// Has an idle worker serve the request. Thread-safe. Throws if the worker dies.
  Message call(const Message& request);

 private:
  class Process {
   public:
    explicit Process(const Service& service);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    int socket() const { return socket_; }

   private:
    pid_t id_ = 0;
    int socket_ = -1;
  };

  std::deque<Process> processes_;
  std::vector<int> idle_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace ptxbind::generator

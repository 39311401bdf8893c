// Failures that could not be thrown where they happened, kept for the code that owns the work.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <list>
#include <mutex>
#include <set>
#include <string>

namespace ptxbind::detail {

class Allocation;
class Recorder;
class StreamState;

/// Unlike std::thread::id, it is never used again for another thread.
using ThreadNumber = std::uint64_t;
ThreadNumber this_thread_number();

struct Failure {
  std::exception_ptr error;
  ThreadNumber owner = this_thread_number();
  const StreamState* stream = nullptr;
  const Recorder* batch = nullptr;
  std::set<const Allocation*> buffers{};  ///< that the lost work would have used
};

/// What the program has waited for or asked about.
struct Awaited {
  const StreamState* stream = nullptr;
  const Allocation* buffer = nullptr;
  const Recorder* batch = nullptr;
  bool is_whole_context = false;
};

/// One context's. What is still unreported when the process ends is printed then.
class FailureLog {
 public:
  FailureLog();
  FailureLog(const FailureLog&) = delete;
  FailureLog& operator=(const FailureLog&) = delete;
  ~FailureLog();

  void add(Failure failure);

  /// Throws a failure that concerns this thread or what it has awaited. Each stays until its owner or its
  /// batch has had it, reaches any other thread once, and each of its buffers once.
  void rethrow(const Awaited& awaited) {
    if (has_entries()) [[unlikely]]
      rethrow_matching(awaited, this_thread_number());
  }

  /// Throws only a failure of this batch's work.
  void rethrow_for(const Recorder& batch) {
    if (has_entries()) [[unlikely]]
      rethrow_matching({.batch = &batch}, no_thread);
  }

  /// The program has been given an error with this status, as every call gives after a kernel's fault.
  void count_as_reported(int status);

  /// After a program that knows of a failure has gone on, its buffers are trusted again.
  void recover(const Recorder& batch);

  void forget(const StreamState& stream);
  void forget(const Recorder& batch);
  void forget(const Allocation& buffer);

  /// Counts the streams with noted work, which is lost if the process ends.
  void count_unsubmitted(int change) { unsubmitted_.fetch_add(change, std::memory_order_relaxed); }

  /// What the program was never told, as a clause; empty if there is nothing.
  std::string unreported();

 private:
  static constexpr ThreadNumber no_thread = 0;

  struct Entry : Failure {
    bool is_delivered = false;
    std::set<ThreadNumber> told{};
  };

  bool has_entries() const { return has_entries_.load(std::memory_order_acquire); }
  void rethrow_matching(const Awaited& awaited, ThreadNumber thread);
  template <class Change>
  void change_each(const Change& change);

  std::atomic<bool> has_entries_{false};
  std::atomic<bool> is_fault_reported_{false};
  std::atomic<int> unsubmitted_{0};
  std::mutex mutex_;  ///< guards `entries_`
  std::list<Entry> entries_;
};

}  // namespace ptxbind::detail

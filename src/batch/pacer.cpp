#include "batch/pacer.hpp"

#include <chrono>
#include <thread>

namespace ptxbind::detail {
namespace {

using Clock = std::chrono::steady_clock;
using driver::api;

constexpr std::size_t most_runs_ahead = 3;

// A kernel may be waiting for a later launch. After one wait of this length, there are no more.
constexpr std::chrono::milliseconds patience{250};

}  // namespace

void Pacer::keep_pace(const StreamState& stream) {
  if (has_given_up_) return;
  try {
    api().cuEventRecord(marks_.emplace_back(create_event(stream.context())).get(), stream.native());
  } catch (const Error&) {
    return marks_.clear();  // The launch that follows reports it.
  }
  if (marks_.size() <= most_runs_ahead) return;
  const Clock::time_point deadline = Clock::now() + patience;
  while (!has_given_up_ && api().cuEventQuery.attempt(marks_.front().get()) == cuda::Status::not_ready) {
    std::this_thread::yield();
    has_given_up_ = Clock::now() > deadline;
  }
  marks_.pop_front();
}

}  // namespace ptxbind::detail

#include "dispatch/failures.hpp"

#include <algorithm>
#include <cstdio>
#include <vector>

#include <ptxbind/error.hpp>

#include "base/immortal.hpp"
#include "base/status.hpp"
#include "driver/lifetime.hpp"

namespace ptxbind::detail {
namespace {

// After a kernel's fault every destructor fails, so a log needs a limit. The first failures are the causes.
constexpr std::size_t most_entries = 256;

struct AllLogs {
  std::mutex mutex;
  std::vector<FailureLog*> logs;
};

struct Description {
  std::string first_line;
  int status = 0;
};

Description describe(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    const std::string_view text = error.what();
    const auto* ours = dynamic_cast<const Error*>(&error);
    return {std::string(text.substr(0, text.find('\n'))), ours != nullptr ? ours->status() : 0};
  } catch (...) {
    return {"a call threw an exception"};
  }
}

// This runs after the destructors of the program's statics, which may still submit or wait.
[[gnu::destructor]] void report_at_exit() {
  if (driver::is_forked_child()) return;
  auto& all = immortal<AllLogs>();
  const std::lock_guard lock(all.mutex);
  for (FailureLog* log : all.logs) {
    if (const std::string lost = log->unreported(); !lost.empty()) {
      std::fprintf(stderr, "ptxbind: the program ended, and %s\n", lost.c_str());
      return;
    }
  }
}

}  // namespace

ThreadNumber this_thread_number() {
  static constinit std::atomic<ThreadNumber> last{0};
  [[gnu::tls_model("initial-exec")]] static thread_local constinit ThreadNumber number = 0;
  return number != 0 ? number : number = ++last;
}

FailureLog::FailureLog() {
  auto& all = immortal<AllLogs>();
  const std::lock_guard lock(all.mutex);
  all.logs.push_back(this);
}

FailureLog::~FailureLog() {
  auto& all = immortal<AllLogs>();
  const std::lock_guard lock(all.mutex);
  std::erase(all.logs, this);
}

void FailureLog::add(Failure failure) {
  const Description added = describe(failure.error);
  const std::string& text = added.first_line;
  const std::lock_guard lock(mutex_);
  // Every later wait throws a kernel's fault by itself.
  if (is_fault_reported_ && cuda::is_kernel_fault(static_cast<cuda::Status>(added.status))) return;
  const auto same = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return !entry.is_delivered && entry.owner == failure.owner && entry.batch == failure.batch &&
           describe(entry.error).first_line == text;
  });
  if (same != entries_.end()) return same->buffers.merge(failure.buffers);
  if (entries_.size() >= most_entries) entries_.pop_back();
  entries_.push_back({std::move(failure)});
  has_entries_ = true;
}

template <class Change>
void FailureLog::change_each(const Change& change) {
  if (!has_entries()) return;
  const std::lock_guard lock(mutex_);
  std::ranges::for_each(entries_, change);
  entries_.remove_if([](const Entry& entry) { return entry.is_delivered && entry.buffers.empty(); });
  has_entries_ = !entries_.empty();
}

void FailureLog::rethrow_matching(const Awaited& awaited, ThreadNumber thread) {
  std::exception_ptr error;
  change_each([&](Entry& entry) {
    if (error) return;
    const bool is_owner = entry.owner == thread || (entry.batch != nullptr && entry.batch == awaited.batch);
    const bool is_awaited =
        awaited.is_whole_context || (entry.stream != nullptr && entry.stream == awaited.stream);
    const bool is_news = !entry.is_delivered && (is_owner || (is_awaited && !entry.told.contains(thread)));
    if (entry.buffers.erase(awaited.buffer) == 0 && !is_news) return;
    entry.is_delivered = entry.is_delivered || is_owner;
    entry.told.insert(thread);
    error = entry.error;
  });
  if (error) std::rethrow_exception(error);
}

void FailureLog::count_as_reported(int status) {
  if (cuda::is_kernel_fault(static_cast<cuda::Status>(status))) is_fault_reported_ = true;
  change_each([&](Entry& entry) {
    if (status != 0 && describe(entry.error).status == status) entry.told.insert(this_thread_number());
  });
}

void FailureLog::recover(const Recorder& batch) {
  change_each([&](Entry& entry) {
    if (entry.is_delivered && entry.batch == &batch) entry.buffers.clear();
  });
}

void FailureLog::forget(const Recorder& batch) {
  change_each([&](Entry& entry) {
    if (entry.batch == &batch) entry.batch = nullptr;
  });
}

void FailureLog::forget(const StreamState& stream) {
  change_each([&](Entry& entry) {
    if (entry.stream == &stream) entry.stream = nullptr;
  });
}

void FailureLog::forget(const Allocation& buffer) {
  change_each([&](Entry& entry) { entry.buffers.erase(&buffer); });
}

std::string FailureLog::unreported() {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.told.empty()) return "no call could report this failure: " + describe(entry.error).first_line;
  }
  return unsubmitted_ > 0 ? "work that was noted in a batch never ran, because nothing submitted it" : "";
}

}  // namespace ptxbind::detail

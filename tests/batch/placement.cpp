#include "placement.hpp"

#include <algorithm>
#include <future>
#include <set>

#include "support/gpu.hpp"

namespace ptxbind::test {
namespace {

using Kind = Operation::Kind;

class OnStream : public Placement {
 public:
  explicit OnStream(const Stream& stream) : stream_(stream) {}

  void place(std::size_t /*index*/, const Operation& /*operation*/, const Work& work) override {
    work({stream_, nullptr, stream_.native()});
  }
  void end_iteration() override {}
  void finish() override { stream_.synchronize(); }

 private:
  Stream stream_;
};

class InBatch : public Placement {
 public:
  InBatch(const Stream& stream, const BatchOptions& options, int period)
      : batch_(stream, options), period_(period) {}

  void place(std::size_t /*index*/, const Operation& operation, const Work& work) override {
    if (operation.kind != Kind::direct_launch) return work({batch_, &batch_});
    work({operation.k % 2 == 0 ? Queue() : Queue(batch_.stream())});
  }

  void end_iteration() override {
    batch_.submit();
    if (++iterations_ % period_ != 0) return;
    batch_.wait_for_compiler();
    explanations += batch_.explain();
  }

  void finish() override { batch_.stream().synchronize(); }

 private:
  Batch batch_;
  int period_;
  int iterations_ = 0;
};

/// A stream that belongs to other code.
class ForeignStream {
 public:
  explicit ForeignStream(unsigned flags) { raw().cuStreamCreate(&native_, flags); }
  ForeignStream(const ForeignStream&) = delete;
  ~ForeignStream() { raw().cuStreamDestroy.attempt(native_); }

  Stream borrow() const { return Stream::borrow(native_); }

 private:
  cuda::Stream native_ = nullptr;
};

class Scattered : public Placement {
 public:
  Scattered(std::mt19937& random, const BatchOptions& options) : random_(random()) {
    for (std::size_t i = 0; i < 2 * lanes_.size(); ++i) batches_.emplace_back(lanes_[i / 2].stream, options);
    // Few lanes make long runs, and so plans.
    for (std::size_t count = 1 + below(3); count > 0; --count) usual_lanes_.push_back(below(lanes_.size()));
    usual_lanes_.push_back(default_lane);
  }

  void place(std::size_t index, const Operation& operation, const Work& work) override {
    if (index == choices_.size()) choices_.push_back(choose());
    const Choice& choice = choices_[index];
    if (choice.closes_scope && !scopes_.empty()) scopes_.pop_back();
    if (choice.opens_scope) scopes_.push_back(std::make_unique<BatchScope>(batches_[choice.scope_batch]));
    follow_last(choice);

    const Stream& stream = lanes_[choice.lane].stream;
    Site site{choice.lane == default_lane ? Queue() : Queue(stream)};
    if (choice.is_noted) {
      site.batch = &batches_[2 * choice.lane + choice.batch];
      site.queue = *site.batch;
      with_notes_.insert(site.batch);
    } else if (operation.kind == Kind::call || operation.kind == Kind::captured_call) {
      submit_notes();
      site.native = stream.native();
    }
    if (!choice.is_on_other_thread) return work(site);
    std::async(std::launch::async, [&] {
      Device(0).make_current();
      work(site);
    }).get();
  }

  void end_iteration() override {
    while (!scopes_.empty()) scopes_.pop_back();
    submit_notes();
    for (Batch& batch : batches_) {
      batch.wait_for_compiler();
      explanations += batch.explain();
    }
  }

  void finish() override { lanes_[last_lane_].stream.synchronize(); }

 private:
  static constexpr std::size_t default_lane = 0;

  struct Lane {
    Stream stream;
    bool is_blocking;
  };

  enum class Link : std::uint8_t { event, wait, query, foreign_event, foreign_wait };

  /// It stays the same in each iteration.
  struct Choice {
    std::size_t lane;
    bool is_noted;
    std::size_t batch;
    Link link;
    bool closes_scope;
    bool opens_scope;
    std::size_t scope_batch;
    bool is_on_other_thread;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool chance(std::size_t in) { return below(in) == 0; }

  Choice choose() {
    Choice choice{.lane = usual_lanes_[below(usual_lanes_.size())],
                  .is_noted = chance(2),
                  .batch = below(2),
                  .link = static_cast<Link>(below(5)),
                  .closes_scope = chance(8),
                  .opens_scope = chance(choices_.empty() ? 1 : 8),
                  .scope_batch = chance(3) ? 0 : below(batches_.size()),
                  .is_on_other_thread = chance(10)};
    if (choice.lane == default_lane) choice.is_noted = chance(5);
    if (!choices_.empty() && chance(2)) {
      choice.lane = choices_.back().lane;
      choice.is_noted = choices_.back().is_noted;
      choice.batch = choices_.back().batch;
    }
    return choice;
  }

  /// Other code knows nothing of notes. What a scope has noted is left, since that must not show.
  void submit_notes() {
    for (Batch* batch : std::exchange(with_notes_, {})) batch->submit();
  }

  void follow_last(const Choice& choice) {
    const std::size_t lane = choice.lane;
    const std::size_t last = std::exchange(last_lane_, lane);
    const Stream& earlier = lanes_[last].stream;
    const Stream& later = lanes_[lane].stream;
    if (last == lane || (last == default_lane && lanes_[lane].is_blocking) ||
        (lane == default_lane && lanes_[last].is_blocking))
      return;
    switch (choice.link) {
      case Link::event:
        event_.record(last == default_lane ? Queue() : Queue(earlier));
        return later.wait(event_);
      case Link::wait:
        return earlier.synchronize();
      case Link::query:
        while (!earlier.done()) continue;
        return;
      case Link::foreign_event:
        submit_notes();
        raw().cuEventRecord(event_.native(), earlier.native());
        return raw().cuStreamWaitEvent(later.native(), event_.native(), 0);
      case Link::foreign_wait:
        submit_notes();
        return raw().cuStreamSynchronize(earlier.native());
    }
  }

  std::mt19937 random_;
  ForeignStream foreign_blocking_{0};
  ForeignStream foreign_non_blocking_{cuda::stream_non_blocking};
  std::vector<Lane> lanes_{{Stream::borrow(nullptr), true},
                           {Stream(), true},
                           {Stream(), true},
                           {Stream(Stream::Mode::non_blocking), false},
                           {Stream(Stream::Mode::non_blocking), false},
                           {foreign_blocking_.borrow(), true},
                           {foreign_non_blocking_.borrow(), false}};
  std::vector<Batch> batches_;  ///< two for each lane
  std::vector<std::size_t> usual_lanes_;
  std::vector<Choice> choices_;
  std::vector<std::unique_ptr<BatchScope>> scopes_;
  std::set<Batch*> with_notes_;
  std::size_t last_lane_ = default_lane;
  Event event_{Event::Timing::off};
};

}  // namespace

std::unique_ptr<Placement> on_stream(const Stream& stream) { return std::make_unique<OnStream>(stream); }

std::unique_ptr<Placement> in_batch(const Stream& stream, const BatchOptions& options, int period) {
  return std::make_unique<InBatch>(stream, options, period);
}

std::unique_ptr<Placement> scattered(std::mt19937& random, const BatchOptions& options) {
  return std::make_unique<Scattered>(random, options);
}

}  // namespace ptxbind::test

// Which calls with a key can be replayed, and their graphs.
//
// A key's first submit runs it plainly, so that its library can set itself up. After that each call is
// captured, and its graph run once. The key is trusted when the captures of several submits have agreed. If a
// capture shows that a replay would not do what the call does, the key is refused, and its calls run as those
// without a key. A trusted key is captured and compared again now and then.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "batch/captured_work.hpp"
#include "batch/run.hpp"

namespace ptxbind::detail {

class KeyedCalls {
 public:
  explicit KeyedCalls(const StreamState& stream) : stream_(stream) {}

  /// Whether a call may be part of a run. `submit` counts the batch's submits.
  bool admit(std::string_view key, std::size_t submit);

  void forget(std::string_view key);

  /// Whether each of the run's calls has a graph that can be trusted.
  bool can_replay(const Run& run);

  /// Does the call's work exactly once, through a new capture where that has something to show.
  void run_and_learn(const Run& run, const Note& note, std::size_t submit);

  // The rest are for a run that can be replayed. If one throws, the key may have been refused.

  cuda::Graph graph_of(const Run& run, const Note& note) const { return capture_of(run, note).graph.get(); }
  bool overlaps_its_kernels(const Run& run, const Note& note) const {
    return capture_of(run, note).work.overlaps_its_kernels;
  }

  const CapturedMemory& memory_of(const Run& run, const Note& note) const {
    return capture_of(run, note).work.memory;
  }

  /// Gives a child graph of `executable` this call's work.
  void update(cuda::GraphExec executable, cuda::GraphNode node, const Run& run, const Note& note);

  /// Captures the call as nodes of `target` that follow `after`, and gives the last of them. It gives none if
  /// nothing can be captured now.
  std::vector<cuda::GraphNode> capture_into(OwnedGraph& target, std::span<const cuda::GraphNode> after,
                                            const Run& run, const Note& note);

  /// Why each refused key is, as a clause about its call.
  std::map<std::string, std::string> refusals() const;

 private:
  struct Key {
    std::size_t first_submit = 0;
    std::size_t last_submit = 0;
    std::size_t last_new_capture = 0;  ///< as a submit
    int credit = 0;                    ///< falls while its buffers and values do not repeat
    std::size_t submits = 1;           ///< that have had it
    bool is_trusted = false;
    bool has_been_trusted = false;
    const char* refusal = nullptr;
  };

  /// Of a key with one choice of buffers and values.
  struct Capture {
    OwnedGraph graph{};
    CapturedWork work{};
    std::size_t agreeing_submits = 1;
    std::size_t last_submit = 0;
    std::size_t key_size = 0;
  };

  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <class Value>
  using ByText = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

  Key& key_of(const Run& run, const Note& note) { return keys_.find(run.key_of(note))->second; }
  const Capture& capture_of(const Run& run, const Note& note) const {
    return captures_.find(run.bytes_of(note))->second;
  }
  /// It drops a capture whose memory has been freed.
  bool is_trusted(const Run& run, const Note& note);
  bool record(const Run& run, const Note& note, const std::function<void()>& before_end, cuda::Graph* graph);
  bool run_once(const Capture& capture);
  void learn(Key& key, std::string_view variant, Capture capture);

  const StreamState& stream_;
  ByText<Key> keys_;
  ByText<Capture> captures_;  ///< by a note's bytes
  std::size_t last_admitted_submit_ = 0;
};

}  // namespace ptxbind::detail

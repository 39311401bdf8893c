// A batch's use of shadows: it follows the contents of its buffers,
// and lends shadows to the kernels that need them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "batch/run.hpp"
#include "opt/schedule.hpp"

namespace ptxbind::detail {

/// Whether the pointer is the start of a buffer that nothing but this stream's launches can be using.
bool may_have_shadow(const NotedPointer& pointer, const StreamState& stream);

/// Before the clusters' launch: calls `visit` with the number of each, while the run has the addresses at
/// which that cluster is to read and write. The run then has its first addresses again.
void follow_shadows(std::span<const opt::Cluster> clusters, Run& run,
                    const std::function<void(std::size_t)>& visit);

/// Whether the run's reads must wait until what the clusters write has been copied back.
bool reads_from_shadows(std::span<const opt::Cluster> clusters, const Run& run);

/// After their launch: has the rest of the run use what they wrote.
/// That is copied back, unless it `may_stay`.
void swap_shadows(std::span<const opt::Cluster> clusters, Run& run, const StreamState& stream, bool may_stay);

class Shadowing {
 public:
  explicit Shadowing(const StreamState& stream) : stream_(stream) {}
  Shadowing(const Shadowing&) = delete;
  Shadowing& operator=(const Shadowing&) = delete;
  ~Shadowing();

  /// Points the run's launches at the places where their buffers' contents are. `end_run` must follow.
  void begin_run(Run& run, std::uint64_t submit);
  void end_run();

  /// Between those two. False if one of these pointers can have no shadow now.
  bool lend(std::span<const ir::Binding> pointers, const Run& run);

 private:
  struct Loan {
    std::weak_ptr<Shadow> shadow;
    std::uint64_t last_submit;
  };

  std::uint64_t enter(Shadow& shadow);
  bool has_entered(const Shadow& shadow) const;
  void give_back_unneeded();

  const StreamState& stream_;
  std::uint64_t submit_ = 0;
  std::uint64_t next_review_ = 0;
  std::vector<Shadow*> entered_;
  std::vector<Loan> loans_;
};

}  // namespace ptxbind::detail

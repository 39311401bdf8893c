// A level of a breadth-first search of a random graph with n nodes. The host reads whether to go on.
#include "bfs.hpp"
#include "harness/program.hpp"

namespace ptxbind::bench {
namespace {

class Search : public Program {
 public:
  explicit Search(int nodes) : nodes_(nodes) { kernels::make_offsets(linear(nodes + 1), offsets_, nodes); }

  void step(Step& step) override {
    const Launch all = linear(nodes_, 512).on(step);
    if (level_ == 0) kernels::start_search(all, distance_, frontier_, 0, nodes_);
    goes_on_.fill(0, step);
    kernels::expand(all, offsets_, targets_, frontier_, distance_, reached_, nodes_);
    kernels::settle(all, reached_, frontier_, distance_, goes_on_, ++level_, nodes_);
    if (step.read(goes_on_)[0] == 0) level_ = 0;
  }

  bool is_within_sweep() const override { return level_ != 0; }
  std::uint64_t hash() const override { return hash_of(distance_, frontier_); }

 private:
  int nodes_;
  int level_ = 0;
  Buffer<int> offsets_ = Buffer<int>(nodes_ + 1), targets_ = noise<int>(4 * nodes_ + 2, 0, nodes_);
  Buffer<int> distance_ = Buffer<int>(nodes_), goes_on_ = Buffer<int>(1);
  Buffer<unsigned char> frontier_ = Buffer<unsigned char>(nodes_), reached_ = Buffer<unsigned char>(nodes_);
};

const Registration<Search> registration("bfs", {.tiny = 300, .small = 30'000, .large = 16'000'000});

}  // namespace
}  // namespace ptxbind::bench

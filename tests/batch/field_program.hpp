// A seeded random step on a few fields, and the ways in which a program gets at them between steps.
#pragma once

#include "capi/handles.hpp"
#include "field_kernels.hpp"

namespace ptxbind::test {

class FieldProgram {
 public:
  /// The launches of a large one fill the GPU.
  FieldProgram(unsigned seed, const FieldKernels& kernels, bool is_large);

  /// Gives the fields their first values again, and forgets what the host has seen.
  void restart(const Stream& stream);

  /// The queue is the C API's, since only that has transfers on addresses.
  void step(ptxbind_queue& queue);

  /// Now and then, something other than the step uses a field, or the step changes.
  void interrupt(ptxbind_queue& queue);

  /// The bytes of all that the host has seen, the fields' last values included. Every NaN has the same.
  std::vector<std::uint8_t> outcome(const Stream& stream);

  /// For a failure's message.
  std::string describe() const;

 private:
  using Bytes = Slice<std::uint8_t>;

  enum class Storage : std::uint8_t { buffers, longer_buffers, one_buffer, addresses, any_pointers };

  /// A field from one of its first elements on.
  struct View {
    int field = 0;
    int shift = 0;
    bool operator==(const View&) const = default;
  };

  struct Step {
    enum class Kind : std::uint8_t { launch, fill, copy, upload, read };
    Kind kind = Kind::launch;
    const FieldKernel* kernel = nullptr;
    View out{}, a{}, b{};
    int nx = 0, ny = 0;
    int block_x = 32, block_y = 1;
    int blocks = 1;         ///< where any grid will do
    int pointer_kinds = 0;  ///< a digit for each argument
  };

  int below(int limit) { return static_cast<int>(random_() % limit); }
  float fraction();
  std::vector<std::uint8_t> values(std::size_t bytes);
  View random_view();
  Step random_step(FieldKernel::Job theme);
  static bool races(const Step& step);
  Launch shape_of(const Step& step) const;
  std::size_t bytes_of(int elements) const;
  Bytes memory(const View& view, int elements);
  Ptr<std::uint8_t> pointer(const View& view, int elements, int kind);
  void perform(const Step& step, ptxbind_queue& queue);
  void transfer(const Step& step, ptxbind_queue& queue);
  void change(Step& step);
  void see(std::vector<std::uint8_t> bytes);

  unsigned seed_;
  const FieldKernels& kernels_;
  std::mt19937 random_;
  int nx_ = 0, ny_ = 0;
  int least_blocks_ = 1;
  Storage storage_ = Storage::buffers;
  int slack_ = 0;  ///< elements after each field
  bool has_temporary_ = false;
  bool takes_turns_ = false;  ///< two fields change places after each step
  std::vector<Step> first_steps_, steps_;
  std::vector<Buffer<std::uint8_t>> buffers_;
  std::vector<std::uint8_t> seen_;
  ptxbind_queue other_stream_{Stream()};
};

}  // namespace ptxbind::test

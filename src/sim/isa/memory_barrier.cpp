// `mbarrier`: the barriers in shared memory behind cuda::barrier and cuda::pipeline.
#include <cstring>

#include "sim/isa/load_store.hpp"
#include "sim/machine/access.hpp"

namespace ptxbind::sim {
namespace {

/// What PTX leaves opaque: the object in memory, and the token that an arrival returns.
struct BarrierState {
  u64 phase : 1;
  u64 expected : 31;
  u64 pending : 32;
};

enum Action : u32 { initialize, arrive, arrive_and_drop, test_token, test_parity };

/// Changes the state, and returns the instruction's result.
Bits act(BarrierState& state, u32 action, Bits operand) {
  const auto before = std::bit_cast<Bits>(state);
  if (action == test_token) return to_bits(std::bit_cast<BarrierState>(operand).phase != state.phase);
  if (action == test_parity) return to_bits(operand % 2 != state.phase);
  const u32 count = from_bits<u32>(operand) & 0xfffff;
  if (action == initialize) {
    state = {0, count, count};
    return 0;
  }
  if (action == arrive_and_drop) state.expected -= count;
  state.pending -= count;
  if (state.pending == 0) state = {state.phase ^ 1U, state.expected, state.expected};
  return before;
}

// Slots: the address, the result and the operand.
void run(Warp& warp, const Op& op, Mask active) {
  const Pointers pointers =
      locate(warp, op, active, footprint_of(warp, op, sizeof(BarrierState), Access::write));
  for (const int lane : LanesOf{active}) {
    BarrierState state{};
    std::memcpy(&state, pointers[lane], sizeof state);
    warp.write(op.slots[1])[lane] = act(state, op.detail, warp.read(op.slots[2])[lane]);
    std::memcpy(pointers[lane], &state, sizeof state);
  }
  warp.poll();
}

Action take_action(Decoder& decoder) {
  decoder.take("noComplete");
  if (decoder.take_one_of({"test_wait", "try_wait"}))
    return decoder.take("parity") ? test_parity : test_token;
  return static_cast<Action>(decoder.require_one_of({"init", "arrive", "arrive_drop"}));
}

void decode_mbarrier(Decoder& decoder) {
  take_memory_qualifiers(decoder);
  decoder.take_type();
  const Space space = decoder.take_space();
  if (decoder.take("inval")) return;
  if (decoder.take("pending_count")) {
    decoder.emit("_pending_count", decoder.result(), {decoder.source(1)});
    return;
  }

  const Action action = take_action(decoder);
  const std::size_t address = action == initialize ? 0 : 1;
  const Slot operand =
      decoder.operand_count() > address + 1 ? decoder.source(address + 1) : decoder.constant(1);
  Op& op = decoder.emit(run, decoder.reference(address, space));
  op.slots[1] = action == initialize ? discarded : decoder.result();
  op.slots[2] = operand;
  op.detail = action;
}

}  // namespace

void decode_copy_arrival(Decoder& decoder) {
  decoder.require_one_of({"arrive"});
  decoder.take_type();
  const Reference barrier = decoder.reference(0, decoder.take_space());
  // Without `.noinc` the barrier expects one more arrival and gets it at once, which changes nothing.
  if (!decoder.take("noinc")) return;
  Op& op = decoder.emit(run, barrier);
  op.slots[1] = discarded;
  op.slots[2] = decoder.constant(1);
  op.detail = arrive;
}

void define_memory_barrier(InstructionSet& set) {
  set.define("_pending_count", [](u64 token) -> u64 { return std::bit_cast<BarrierState>(token).pending; });
  set.decode_with("mbarrier", decode_mbarrier);
}

}  // namespace ptxbind::sim

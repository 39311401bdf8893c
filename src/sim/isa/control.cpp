// Branches, calls and exits.
#include <algorithm>
#include <cstring>

#include "sim/isa/decoder.hpp"
#include "sim/isa/system_calls.hpp"
#include "sim/machine/block.hpp"

namespace ptxbind::sim {
namespace {

constexpr std::size_t deepest_call = 1024;
constexpr std::size_t largest_stack = 512 * 1024;

void branch(Warp& warp, const Op& op, Mask active) { warp.jump(active, warp.program().labels[op.detail]); }

void decode_bra(Decoder& decoder) {
  decoder.take("uni");
  decoder.emit(branch).detail = decoder.symbols().label(decoder.operand(0).name);
}

void branch_if_chosen(Warp& warp, const Op& op, Mask active) {
  Mask chosen = 0;
  for (const int lane : LanesOf{active})
    chosen |= from_bits<u32>(warp.read(op.slots[0])[lane]) == op.offset ? lane_bit(lane) : 0;
  if (chosen != 0) branch(warp, op, chosen);
}

void reject_index(Warp& warp, const Op& op, Mask active) {
  warp.fault(op, first_lane(active), Status::invalid_pc, "the index is past the list of branch targets");
}

void decode_brx(Decoder& decoder) {
  decoder.ignore({"idx", "uni"});
  const Slot index = decoder.source(0);
  std::int64_t choice = 0;
  for (const std::string& target : decoder.symbols().branch_targets(decoder.operand(1).name)) {
    Op& op = decoder.emit(branch_if_chosen, {index});
    op.detail = decoder.symbols().label(target);
    op.offset = choice++;
  }
  decoder.emit(reject_index);
}

/// Arguments or results on their way between two functions, which may be the same one.
class Parcel {
 public:
  Parcel(Warp& warp, int lane) : warp_(warp), lane_(lane) {}

  void collect(const std::vector<Place>& places) {
    for (const Place& place : places) {
      const std::byte* bytes =
          place.offset ? in_stack(place) : reinterpret_cast<const std::byte*>(&warp_.read(place.slot)[lane_]);
      values_.emplace_back(reinterpret_cast<const char*>(bytes), place.bytes);
    }
  }

  void deliver(const std::vector<Place>& places) {
    for (std::size_t i = 0; i < std::min(places.size(), values_.size()); ++i) {
      const Place& place = places[i];
      if (!place.offset && place.slot.is_constant) continue;
      void* target = place.offset ? static_cast<void*>(in_stack(place)) : &warp_.write(place.slot)[lane_];
      std::memcpy(target, values_[i].data(), std::min<std::size_t>(place.bytes, values_[i].size()));
    }
  }

  Bits word(std::size_t index) const {
    Bits bits = 0;
    if (index < values_.size())
      std::memcpy(&bits, values_[index].data(), std::min(sizeof bits, values_[index].size()));
    return bits;
  }

  void replace_with(Bits word) {
    values_.assign(1, std::string(reinterpret_cast<const char*>(&word), sizeof word));
  }

 private:
  std::byte* in_stack(const Place& place) const {
    return warp_.stack(lane_).bytes.data() + window_offset(warp_.read(place.slot)[lane_]) +
           place.offset.value_or(0);
  }

  Warp& warp_;
  int lane_;
  std::vector<std::string> values_;
};

/// Grows a lane's stack and returns the generic address of the new part.
Address extend_stack(Warp& warp, const Op& op, int lane, std::size_t bytes, std::size_t alignment) {
  Stack& stack = warp.stack(lane);
  const std::size_t start = align_up(stack.bytes.size(), alignment);
  if (stack.frames.size() > deepest_call || bytes > largest_stack || start + bytes > largest_stack) {
    warp.fault(op, lane, Status::hardware_stack_error,
               fmt::format("the stack overflows at {} calls, with {} bytes used and {} more wanted",
                           stack.frames.size(), start, bytes));
  }
  stack.bytes.resize(start + bytes);
  return local_window + start;
}

void allocate_on_stack(Warp& warp, const Op& op, Mask active) {
  for (const int lane : LanesOf{active})
    warp.write(op.slots[0])[lane] = extend_stack(warp, op, lane, warp.read(op.slots[1])[lane], op.detail);
}

void decode_alloca(Decoder& decoder) {
  decoder.require_one_of({"u64"});
  const auto alignment = static_cast<u32>(decoder.operand_count() > 2 ? decoder.operand(2).value : 0);
  decoder.emit(allocate_on_stack, {decoder.result(), decoder.source(1)}).detail = std::max(alignment, 16U);
}

void enter(Warp& warp, const Op& op, int lane, const Routine& routine) {
  const Signature& site = warp.program().call_sites[op.detail];
  Parcel arguments(warp, lane);
  arguments.collect(site.parameters);

  Stack& stack = warp.stack(lane);
  const bool is_recursive =
      std::ranges::find(stack.frames, &routine, &Stack::Frame::routine) != stack.frames.end();
  for (u32 index = routine.first_register; is_recursive && index < routine.end_register; ++index)
    stack.saved_registers.push_back(warp.read({index})[lane]);
  stack.frames.push_back({&routine, &site, warp.next_position(), stack.bytes.size(), is_recursive});
  warp.write(routine.frame)[lane] =
      extend_stack(warp, op, lane, routine.frame_bytes, routine.frame_alignment);
  arguments.deliver(routine.signature.parameters);
}

/// Returns the position to go on from.
u32 leave(Warp& warp, int lane) {
  Stack& stack = warp.stack(lane);
  const Stack::Frame frame = stack.frames.back();
  Parcel results(warp, lane);
  results.collect(frame.routine->signature.results);
  for (u32 index = frame.routine->end_register;
       frame.is_recursive && index-- > frame.routine->first_register;) {
    warp.write({index})[lane] = stack.saved_registers.back();
    stack.saved_registers.pop_back();
  }
  stack.bytes.resize(frame.caller_bytes);
  stack.frames.pop_back();
  results.deliver(frame.site->results);
  return frame.return_to;
}

void call(Warp& warp, const Op& op, Mask active) {
  for (const int lane : LanesOf{active}) {
    const Address target = warp.read(op.slots[0])[lane];
    const auto routine = warp.program().routines.find(target);
    if (routine == warp.program().routines.end())
      warp.fault(op, lane, Status::invalid_pc, fmt::format("{:#x} is not a function of this module", target));
    enter(warp, op, lane, routine->second);
    warp.jump(lane_bit(lane), routine->second.entry, +1);
  }
}

void return_to_caller(Warp& warp, const Op& /*op*/, Mask active) {
  for (const int lane : LanesOf{active}) warp.jump(lane_bit(lane), leave(warp, lane), -1);
}

void call_system(Warp& warp, const Op& op, Mask active) {
  const Signature& site = warp.program().call_sites[op.detail];
  for (const int lane : LanesOf{active}) {
    Parcel parcel(warp, lane);
    parcel.collect(site.parameters);
    parcel.replace_with(system_calls()[op.offset].run(
        {warp, op, lane, {parcel.word(0), parcel.word(1), parcel.word(2), parcel.word(3)}}));
    parcel.deliver(site.results);
  }
}

std::vector<Place> places_of(Decoder& decoder, const ir::Operand& list) {
  std::vector<Place> places;
  for (const ir::Operand& operand : list.elements) {
    const auto place = decoder.symbols().find_place(operand.name);
    places.push_back(place ? *place : Place{decoder.source(operand), {}, sizeof(Bits)});
  }
  return places;
}

void decode_call(Decoder& decoder) {
  decoder.take("uni");
  const auto is_list = [&](std::size_t i) {
    return i < decoder.operand_count() && decoder.operand(i).kind == ir::Operand::Kind::list;
  };
  const std::size_t target = is_list(0) ? 1 : 0;
  Signature site;
  if (is_list(0)) site.results = places_of(decoder, decoder.operand(0));
  if (is_list(target + 1)) site.parameters = places_of(decoder, decoder.operand(target + 1));
  Program& program = decoder.program();
  const auto site_index = static_cast<u32>(program.call_sites.size());
  program.call_sites.push_back(std::move(site));

  const ir::Function* callee = decoder.symbols().find_function(decoder.operand(target).name);
  if (callee == nullptr || callee->is_defined) {
    decoder.emit(call, {decoder.source(target)}).detail = site_index;
    return;
  }
  const auto found = std::ranges::find(system_calls(), callee->name, &SystemCall::name);
  if (found == system_calls().end())
    refuse(Status::not_supported, "the simulator has no function {}", callee->name);
  program.uses_heap |= found->uses_heap;
  Op& op = decoder.emit(call_system);
  op.detail = site_index;
  op.offset = found - system_calls().begin();
}

void exit_threads(Warp& warp, const Op& /*op*/, Mask active) { warp.exit(active); }

void decode_ret(Decoder& decoder) {
  decoder.take("uni");
  decoder.emit(decoder.symbols().function().is_kernel ? exit_threads : return_to_caller);
}

void trap(Warp& warp, const Op& op, Mask active) {
  warp.fault(op, first_lane(active), Status::launch_failed, "the kernel traps");
}

void sleep(Warp& warp, const Op& /*op*/, Mask /*active*/) { warp.poll(); }

void wait_for_previous_kernel(Warp& warp, const Op& /*op*/, Mask active) {
  if (warp.block().previous_kernel_is_running()) warp.wait_for_previous_kernel(active);
}

void launch_dependents(Warp& warp, const Op& /*op*/, Mask /*active*/) { warp.block().signal(); }

void decode_griddepcontrol(Decoder& decoder) {
  const bool waits = decoder.require_one_of({"wait", "launch_dependents"}) == 0;
  decoder.emit(waits ? wait_for_previous_kernel : launch_dependents);
}

}  // namespace

void define_control(InstructionSet& set) {
  set.decode_with("bra", decode_bra);
  set.decode_with("brx", decode_brx);
  set.decode_with("call", decode_call);
  set.decode_with("alloca", decode_alloca);
  set.decode_with("ret", decode_ret);
  set.decode_with("griddepcontrol", decode_griddepcontrol);
  set.decode_with("exit", [](Decoder& decoder) { decoder.emit(exit_threads); });
  set.decode_with("trap", [](Decoder& decoder) { decoder.emit(trap); });
  set.decode_with("brkpt", [](Decoder& decoder) { decoder.emit(trap); });
  set.decode_with("nanosleep", [](Decoder& decoder) {
    decoder.take_type();
    decoder.emit(sleep);
  });
}

}  // namespace ptxbind::sim

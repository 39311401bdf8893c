// Instructions in which threads wait for each other: shuffles, votes, matches, reductions and barriers.
#include <algorithm>
#include <functional>

#include "sim/isa/decoder.hpp"
#include "sim/machine/block.hpp"

namespace ptxbind::sim {
namespace {

// After the slots that the warp itself reads.
constexpr int second_result = 3;
constexpr int shuffle_lane = 4;
constexpr int shuffle_bounds = 5;

void meet_members(Warp& warp, const Op& op, Mask active) { warp.meet_members(op, active); }
void converge(Warp& warp, const Op& /*op*/, Mask active) { warp.converge(active); }

/// Without `.sync`, as on old targets, an instruction works on whichever lanes come to it.
Op& emit_collective(Decoder& decoder, Handler finish, Slot value, std::size_t mask_operand) {
  const bool names_members = decoder.take("sync");
  const Slot members = names_members ? decoder.source(mask_operand) : discarded;
  const auto results = decoder.elements(0);
  Op& op = decoder.emit(names_members ? meet_members : converge,
                        {decoder.result(results[0]), value, members,
                         results.size() > 1 ? decoder.result(results[1]) : discarded});
  op.inner = finish;
  return op;
}

enum ShuffleMode : u32 { up, down, butterfly, indexed };

void shuffle(Warp& warp, const Op& op, Mask active) {
  for (const int lane : LanesOf{active}) {
    const auto operand = static_cast<int>(warp.read(op.slots[shuffle_lane])[lane] & 31);
    const auto bounds = static_cast<int>(warp.read(op.slots[shuffle_bounds])[lane] & 0xffff);
    const int segment = bounds >> 8 & 31;
    const int limit = (lane & segment) | (bounds & 31 & ~segment);
    const int source = op.detail == up          ? lane - operand
                       : op.detail == down      ? lane + operand
                       : op.detail == butterfly ? lane ^ operand
                                                : (lane & segment) | (operand & ~segment);
    const bool is_in_range = op.detail == up ? source >= limit : source <= limit;
    warp.write(op.slots[slot::result])[lane] = warp.shown_values()[is_in_range ? source : lane];
    warp.write(op.slots[second_result])[lane] = to_bits(is_in_range);
  }
}

void decode_shfl(Decoder& decoder) {
  const auto mode = static_cast<u32>(decoder.require_one_of({"up", "down", "bfly", "idx"}));
  decoder.require_one_of({"b32"});
  const Slot lane = decoder.source(2);
  const Slot bounds = decoder.source(3);
  Op& op = emit_collective(decoder, shuffle, decoder.source(1), 4);
  op.slots[shuffle_lane] = lane;
  op.slots[shuffle_bounds] = bounds;
  op.detail = mode;
}

enum VoteMode : u32 { ballot, all, any, unanimous };

void vote(Warp& warp, const Op& op, Mask active) {
  const Mask in_favour = true_lanes(warp.shown_values());
  for (const int lane : LanesOf{active}) {
    const Mask members = warp.members_of(lane);
    const Mask votes = in_favour & members;
    const bool outcome =
        op.detail == any ? votes != 0 : votes == members || (op.detail == unanimous && votes == 0);
    warp.write(op.slots[slot::result])[lane] = op.detail == ballot ? votes : to_bits(outcome);
  }
}

void decode_vote(Decoder& decoder) {
  const auto mode = static_cast<u32>(decoder.require_one_of({"ballot", "all", "any", "uni"}));
  decoder.take_type();
  emit_collective(decoder, vote, decoder.source(1, Literal::predicate), 2).detail = mode;
}

void decode_activemask(Decoder& decoder) {
  decoder.take_type();
  emit_collective(decoder, vote, decoder.constant(1), 0).detail = ballot;
}

void match(Warp& warp, const Op& op, Mask active) {
  const Lanes& values = warp.shown_values();
  for (const int lane : LanesOf{active}) {
    Mask same = 0;
    for (const int other : LanesOf{warp.members_of(lane)})
      same |= values[other] == values[lane] ? lane_bit(other) : 0;
    const bool all_match = same == warp.members_of(lane);
    warp.write(op.slots[slot::result])[lane] = op.detail == any || all_match ? same : 0;
    warp.write(op.slots[second_result])[lane] = to_bits(all_match);
  }
}

void decode_match(Decoder& decoder) {
  const VoteMode mode = decoder.require_one_of({"all", "any"}) == 0 ? all : any;
  const Slot value = decoder.compute("_extend." + decoder.take_type().name, {decoder.source(1)});
  emit_collective(decoder, match, value, 2).detail = mode;
}

void elect(Warp& warp, const Op& op, Mask active) {
  for (const int lane : LanesOf{active}) {
    const int leader = first_lane(warp.members_of(lane));
    warp.write(op.slots[slot::result])[lane] = leader;
    warp.write(op.slots[second_result])[lane] = to_bits(lane == leader);
  }
}

void decode_elect(Decoder& decoder) { emit_collective(decoder, elect, discarded, 1); }

struct Minimum {
  s64 operator()(s64 a, s64 b) const { return std::min(a, b); }
};

struct Maximum {
  s64 operator()(s64 a, s64 b) const { return std::max(a, b); }
};

template <class Combine>
void reduce(Warp& warp, const Op& op, Mask active) {
  Mask last_members = 0;
  s64 total = 0;
  for (const int lane : LanesOf{active}) {
    if (const Mask members = warp.members_of(lane); members != std::exchange(last_members, members)) {
      total = from_bits<s64>(warp.shown_values()[first_lane(members)]);
      for (const int other : LanesOf{members & (members - 1)})
        total = Combine{}(total, from_bits<s64>(warp.shown_values()[other]));
    }
    warp.write(op.slots[slot::result])[lane] = to_bits(total);
  }
}

void decode_redux(Decoder& decoder) {
  constexpr Handler reductions[] = {reduce<std::plus<s64>>,   reduce<Minimum>,
                                    reduce<Maximum>,          reduce<std::bit_and<s64>>,
                                    reduce<std::bit_or<s64>>, reduce<std::bit_xor<s64>>};
  const Handler reduction = reductions[decoder.require_one_of({"add", "min", "max", "and", "or", "xor"})];
  const char* extend = decoder.require_one_of({"s32", "u32", "b32"}) == 0 ? "_extend.s32" : "_extend.u32";
  emit_collective(decoder, reduction, decoder.compute(extend, {decoder.source(1)}), 2);
}

void wait_at_barrier(Warp& warp, const Op& op, Mask active) {
  for (const int lane : LanesOf{active}) {
    const u32 barrier = from_bits<u32>(warp.read(op.slots[slot::barrier])[lane]);
    if (barrier >= barrier_count)
      warp.fault(op, lane, Status::illegal_instruction, fmt::format("there is no barrier {}", barrier));
  }
  warp.wait_at_barrier(active);
}

template <VoteMode mode>
void tally(Warp& warp, const Op& op, Mask active) {
  const Block::Votes votes = warp.block().votes();
  const bool outcome = mode == any ? votes.in_favour != 0 : votes.in_favour == votes.threads;
  for (const int lane : LanesOf{active})
    warp.write(op.slots[slot::result])[lane] = mode == ballot ? votes.in_favour : to_bits(outcome);
}

void decode_barrier(Decoder& decoder) {
  if (decoder.take("warp")) {
    decoder.require_one_of({"sync"});
    decoder.emit(meet_members, {discarded, discarded, decoder.source(0)});
    return;
  }
  decoder.ignore({"cta", "aligned"});
  const bool reduces = decoder.take("red");
  const bool waits = reduces || decoder.require_one_of({"sync", "arrive"}) == 0;
  const std::size_t barrier = reduces ? 1 : 0;
  const bool has_count = decoder.operand_count() == (reduces ? 4 : 2);
  const Slot count = has_count ? decoder.source(barrier + 1) : decoder.constant(0);
  const Slot vote = reduces ? decoder.source(decoder.operand_count() - 1, Literal::predicate) : discarded;
  Op& op = decoder.emit(wait_at_barrier,
                        {reduces ? decoder.result() : discarded, vote, count, decoder.source(barrier)});
  op.detail = waits ? 1 : 0;
  if (reduces) {
    decoder.take_type();
    op.inner =
        std::array{tally<ballot>, tally<all>, tally<any>}[decoder.require_one_of({"popc", "and", "or"})];
  }
}

}  // namespace

void define_collective(InstructionSet& set) {
  set.decode_with("shfl", decode_shfl);
  set.decode_with("vote", decode_vote);
  set.decode_with("activemask", decode_activemask);
  set.decode_with("match", decode_match);
  set.decode_with("elect", decode_elect);
  set.decode_with("redux", decode_redux);
  set.decode_with("bar", decode_barrier);
  set.decode_with("barrier", decode_barrier);
}

}  // namespace ptxbind::sim

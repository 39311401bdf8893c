// Loads, stores, copies and fences. Blocks run on several host threads and kernels may race on purpose, so
// every access is a relaxed atomic one, which costs nothing.
#include "sim/isa/load_store.hpp"

#include <atomic>
#include <cstring>

#include "sim/machine/access.hpp"
#include "sim/machine/early_start.hpp"

// ThreadSanitizer does not model fences, and needs none where every access is atomic.
#if defined(__SANITIZE_THREAD__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wtsan"
#endif

namespace ptxbind::sim {
namespace {

template <class T>
std::atomic_ref<T> element(std::byte* bytes, u32 index) {
  return std::atomic_ref(reinterpret_cast<T*>(bytes)[index]);
}

// In these, `detail` is the vector's width, and its registers follow the address.
template <class T, bool is_coherent = true>
void load(Warp& warp, const Op& op, Mask active) {
  Pointers pointers = locate(warp, op, active, footprint_of(warp, op, op.detail * sizeof(T), Access::read));
  if (EarlyStart* early_start = is_coherent ? nullptr : warp.block().early_start()) {
    for (const int lane : LanesOf{active}) pointers[lane] = early_start->as_at_start(pointers[lane]);
  }
  for (u32 i = 0; i < op.detail; ++i) {
    Lanes& result = warp.write(op.slots[i + 1]);
    for (const int lane : LanesOf{active})
      result[lane] = to_bits(element<T>(pointers[lane], i).load(std::memory_order_relaxed));
  }
}

/// For an address that is the same in every lane, as a kernel parameter's is.
template <class T>
void load_once(Warp& warp, const Op& op, Mask active) {
  const int first = first_lane(active);
  load<T>(warp, op, lane_bit(first));
  for (u32 i = 0; i < op.detail; ++i) {
    Lanes& result = warp.write(op.slots[i + 1]);
    const Bits value = result[first];
    if (active == all_lanes) {
      result.fill(value);
    } else {
      for (const int lane : LanesOf{active}) result[lane] = value;
    }
  }
}

template <class T>
void store(Warp& warp, const Op& op, Mask active) {
  const Pointers pointers =
      locate(warp, op, active, footprint_of(warp, op, op.detail * sizeof(T), Access::write));
  for (u32 i = 0; i < op.detail; ++i) {
    const Lanes& values = warp.read(op.slots[i + 1]);
    for (const int lane : LanesOf{active})
      element<T>(pointers[lane], i).store(from_bits<T>(values[lane]), std::memory_order_relaxed);
  }
}

// A loop that waits for another thread has one of these, or an atomic, in it.
void fence(Warp& warp, const Op& /*op*/, Mask /*active*/) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  warp.poll();
}

struct Accessors {
  Handler load;
  Handler load_noncoherent;
  Handler load_once;
  Handler store;
};

template <class T>
Accessors accessors_of(bool is_signed) {
  using Signed = std::make_signed_t<T>;
  return {is_signed ? load<Signed> : load<T>, is_signed ? load<Signed, false> : load<T, false>,
          is_signed ? load_once<Signed> : load_once<T>, store<T>};
}

Accessors accessors_for(const Type& type) {
  const auto of = type.bytes == 1   ? accessors_of<u8>
                  : type.bytes == 2 ? accessors_of<u16>
                  : type.bytes == 4 ? accessors_of<u32>
                                    : accessors_of<u64>;
  return of(type.is_signed());
}

void decode_load(Decoder& decoder) {
  const bool communicates = take_memory_qualifiers(decoder);
  const u32 width = take_vector_width(decoder, 0);
  const Accessors accessors = accessors_for(decoder.take_type());
  const Reference reference = decoder.reference(1, decoder.take_space());
  const bool is_uniform = reference.base.is_constant && reference.space != Space::local;
  const bool is_noncoherent = decoder.has("nc");
  decoder.program().has_noncoherent_loads |= is_noncoherent;
  const Handler load = is_noncoherent ? accessors.load_noncoherent : accessors.load;
  Op& op = decoder.emit(is_uniform ? accessors.load_once : load, reference);
  op.detail = width;
  for (u32 i = 0; i < width; ++i) op.slots[i + 1] = decoder.result(decoder.elements(0)[i]);
  if (communicates) decoder.emit(fence);
}

void decode_store(Decoder& decoder) {
  if (take_memory_qualifiers(decoder)) decoder.emit(fence);
  const u32 width = take_vector_width(decoder, 1);
  const Type type = decoder.take_type();
  std::vector<Slot> values;
  for (const ir::Operand& value : decoder.elements(1))
    values.push_back(decoder.source(value, literal_for(type)));
  Op& op = decoder.emit(accessors_for(type).store, decoder.reference(0, decoder.take_space()));
  op.detail = width;
  std::ranges::copy(values, op.slots.begin() + 1);
}

/// Slots: the shared address, the global address and how many of the `detail` bytes to read. The rest are 0.
void copy_to_shared(Warp& warp, const Op& op, Mask active) {
  const Pointers targets = locate(warp, op, active, footprint_of(warp, op, op.detail, Access::write));
  for (const int lane : LanesOf{active}) {
    const Address source = warp.read(op.slots[1])[lane];
    const u32 bytes = std::min(from_bits<u32>(warp.read(op.slots[2])[lane]), op.detail);
    if (bytes == op.detail) locate(warp, op, lane, source, bytes, Access::read);  // checks the alignment
    std::memset(targets[lane], 0, op.detail);
    for (u32 i = 0; i < bytes; ++i)
      targets[lane][i] = element<std::byte>(locate(warp, op, lane, source + i, 1, Access::read), 0)
                             .load(std::memory_order_relaxed);
  }
}

// The copy is complete at once, so there is never anything to wait for.
void decode_cp(Decoder& decoder) {
  decoder.require_one_of({"async"});
  if (decoder.take_one_of({"commit_group", "wait_group", "wait_all"})) return;
  if (decoder.take("mbarrier")) return decode_copy_arrival(decoder);
  const bool has_policy = decoder.take("L2::cache_hint");
  take_memory_qualifiers(decoder);
  decoder.require_one_of({"shared", "shared::cta"});
  decoder.require_one_of({"global"});
  const std::int64_t bytes = decoder.operand(2).value;
  if (bytes != 4 && bytes != 8 && bytes != 16) Decoder::unsupported();

  Slot source_bytes = decoder.constant(bytes);
  if (decoder.operand_count() > (has_policy ? 4U : 3U)) {
    const Slot given = decoder.source(3);
    const bool ignores_source = decoder.symbols().is_predicate(decoder.operand(3).name);
    source_bytes =
        ignores_source ? decoder.compute("selp.u32", {decoder.constant(0), source_bytes, given}) : given;
  }
  const Reference from = decoder.reference(1, Space::global);
  const Slot source = decoder.compute("add.u64", {from.base, decoder.constant(from.offset)});
  Op& op = decoder.emit(copy_to_shared, decoder.reference(0, Space::shared));
  op.slots[1] = source;
  op.slots[2] = source_bytes;
  op.detail = static_cast<u32>(bytes);
}

void decode_fence(Decoder& decoder) {
  decoder.ignore({""});
  decoder.emit(fence);
}

void decode_hint(Decoder& decoder) { decoder.ignore({""}); }

}  // namespace

bool take_memory_qualifiers(Decoder& decoder) {
  decoder.ignore({"L1::", "L2::"});
  while (decoder.take_one_of({"nc", "ca", "cs", "lu", "wb", "wt", "weak", "cta", "cluster", "gpu", "sys"})) {
  }
  bool communicates = false;
  while (decoder.take_one_of({"volatile", "relaxed", "acquire", "release", "acq_rel", "mmio", "cg", "cv"}))
    communicates = true;
  return communicates;
}

u32 take_vector_width(Decoder& decoder, std::size_t operand) {
  const auto choice = decoder.take_one_of({"v2", "v4", "v8"});
  const u32 width = choice ? 2U << *choice : 1;
  if (decoder.elements(operand).size() != width) Decoder::unsupported();
  return width;
}

void define_load_store(InstructionSet& set) {
  set.decode_with("ld", decode_load);
  set.decode_with("ldu", decode_load);
  set.decode_with("st", decode_store);
  set.decode_with("cp", decode_cp);
  set.decode_with("membar", decode_fence);
  set.decode_with("fence", decode_fence);
  for (const char* opcode : {"prefetch", "prefetchu", "applypriority", "discard", "createpolicy", "pmevent"})
    set.decode_with(opcode, decode_hint);
}

}  // namespace ptxbind::sim

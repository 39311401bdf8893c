#pragma once

#include "sim/isa/decoder.hpp"

namespace ptxbind::sim {

/// Takes cache hints, scopes and orderings. True if the access is one that threads communicate through.
bool take_memory_qualifiers(Decoder& decoder);

/// `cp.async.mbarrier.arrive`
void decode_copy_arrival(Decoder& decoder);

/// 1 without `.v2`, `.v4` or `.v8`. Checks it against the operand.
u32 take_vector_width(Decoder& decoder, std::size_t operand);

}  // namespace ptxbind::sim

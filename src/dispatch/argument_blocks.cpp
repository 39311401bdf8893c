#include "dispatch/argument_blocks.hpp"

#include <memory>
#include <utility>

namespace ptxbind::detail {

ArgumentBlocks::~ArgumentBlocks() {
  for (Guarded* guarded = first_; guarded != nullptr;) delete std::exchange(guarded, guarded->spare.load());
}

ArgumentBlocks::Guarded* ArgumentBlocks::grow(std::atomic<Guarded*>& link, const Signature& signature) {
  auto fresh = std::make_unique<Guarded>();
  ArgumentBlock& block = fresh->block;
  block.bytes.resize(signature.size());
  point_at(block.bytes.data(), signature.offsets(), block.pointers);
  Guarded* winner = nullptr;
  return link.compare_exchange_strong(winner, fresh.get()) ? fresh.release() : winner;
}

}  // namespace ptxbind::detail

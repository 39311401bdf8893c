#include "dispatch/parsed_images.hpp"

#include <algorithm>

#include <ptxbind/error.hpp>

#include "ir/syntax/parse.hpp"

namespace ptxbind::detail {

const image::Image* ParsedImages::ptx_image_for(std::size_t image) const {
  const image::Image& wanted = table_.images[image];
  if (wanted.format == image::Format::ptx) return &wanted;
  const auto found = std::ranges::find_if(table_.images, [&](const image::Image& other) {
    return other.format == image::Format::ptx && other.target == wanted.target;
  });
  return found != table_.images.end() ? &*found : nullptr;
}

std::shared_ptr<const ParsedPtx> ParsedImages::ptx(std::size_t image) {
  const std::lock_guard lock(mutex_);
  auto& parsed = entries_[image].parsed;
  if (parsed) return *parsed;
  try {
    const image::Image* source = ptx_image_for(image);
    parsed =
        source != nullptr ? std::make_shared<ParsedPtx>(ir::parse(image::code_of(table_, *source))) : nullptr;
  } catch (const Error&) {
    parsed = nullptr;  // The driver is the judge of PTX; we only lose what analysis would have gained.
  }
  return *parsed;
}

bool ParsedImages::mentions_required_blocks(std::size_t image) {
  const std::lock_guard lock(mutex_);
  auto& answer = entries_[image].mentions_required_blocks;
  const image::Image* source = ptx_image_for(image);
  if (!answer)
    answer = source != nullptr && table_.bodies[source->body].find(".reqntid") != std::string::npos;
  return *answer;
}

}  // namespace ptxbind::detail

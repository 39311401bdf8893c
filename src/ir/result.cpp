#include "ir/result.hpp"

#include <algorithm>
#include <filesystem>

namespace ptxbind::ir {

Place place_of(const Module& module, int line, const SourcePosition& source) {
  const auto file = std::ranges::find(module.files, source.file, &SourceFile::index);
  if (file == module.files.end() || source.line == 0) return {line};
  return {line, fmt::format("{}:{}", std::filesystem::path(file->path).filename().string(), source.line)};
}

std::string_view Refusal::remedy() const {
  switch (kind) {
    case Obstacle::debugging:
      return "compile with -lineinfo in place of -G";
    case Obstacle::target:
      return "generate all the kernels for one recent target";
    case Obstacle::unknown_instruction:
    case Obstacle::special_register:
    case Obstacle::synchronization:
    case Obstacle::cooperation:
      return "move that part into a kernel of its own";
    case Obstacle::call:
      return "let the compiler inline the function";
    case Obstacle::module_variable:
      return "pass the value, or a pointer to it, as an argument";
    case Obstacle::output:
      return "remove the printf, or turn assertions off with -DNDEBUG";
    case Obstacle::untraced_address:
      return "pass each pointer as an argument of pointer type";
    case Obstacle::stale_read:
      return "remove __restrict__ and __ldg from pointers that may be the same";
    case Obstacle::rounding:
      return "write fmaf, or compile with --fmad=false";
    case Obstacle::unrolling:
      return "put #pragma unroll 1 before the loop";
    case Obstacle::machine_code:
      return "generate it without --cubin";
    case Obstacle::shared_element:
      return "let each thread write and read back only elements at a fixed multiple of its index";
    case Obstacle::overlap:
      return "use separate buffers, or keep the slices in place and a whole block apart";
    case Obstacle::launch_shape:
      return "launch the kernels with one grid and block";
    case Obstacle::no_shadow:
      return "pass a whole Buffer, whose address has not been given out, and use it on one stream";
    case Obstacle::unknown_end:
      return "give the array's extent with ptxbind_buffer_borrow, or index it with an unsigned 32-bit number";
    case Obstacle::other:
    case Obstacle::malformed:
    case Obstacle::control_flow:
    case Obstacle::size:
      break;
  }
  return {};
}

std::string Refusal::text() const {
  if (!place.source.empty()) return fmt::format("{} ({})", reason, place.source);
  return place.line == 0 ? reason : fmt::format("{} (line {})", reason, place.line);
}

}  // namespace ptxbind::ir

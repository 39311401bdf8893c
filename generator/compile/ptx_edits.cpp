#include "compile/ptx_edits.hpp"

#include <fmt/core.h>

#include "text/strings.hpp"

namespace ptxbind::generator {

std::string without_wide_inserts(std::string_view ptx) {
  constexpr std::string_view opcode = "bfi.b64";
  return join(split(ptx, '\n'), "\n", [&](std::string_view line) {
    const std::string_view code = trim(line);
    if (!code.starts_with(opcode) || !code.ends_with(", 32, 32;")) return std::string(line);
    const auto operands = split(code.substr(opcode.size()), ',');
    if (operands.size() != 5) return std::string(line);
    return fmt::format(
        "\t{{ .reg .b32 %low, %high; cvt.u32.u64 %low, {}; cvt.u32.u64 %high, {}; mov.b64 {}, {{%low, "
        "%high}}; }}",
        trim(operands[2]), trim(operands[1]), trim(operands[0]));
  });
}

}  // namespace ptxbind::generator

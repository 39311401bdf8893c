#include "compile/ptx_edits.hpp"

#include <algorithm>
#include <set>
#include <span>

#include <fmt/core.h>

#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {
namespace {

using Tokens = std::span<const Token>;

/// Where the body opens, for the kernel whose `.entry` starts the tokens. Null if it has no body, or has
/// bounds of its own, which outrank the flag.
const char* place_for_register_limit(Tokens tokens) {
  for (const Token& token : tokens) {
    if (is_one_of(token, {";", "maxnreg", "maxntid", "reqntid"})) break;
    if (token.text == "{") return token.text.data();
  }
  return nullptr;
}

/// Whether the tokens start with floating-point arithmetic that names no rounding, and so may be contracted.
bool is_contractible(Tokens tokens) {
  if (!is_one_of(tokens[0], {"add", "sub", "mul"})) return false;
  bool is_floating = false;
  for (std::size_t at = 1; at + 1 < tokens.size() && tokens[at].text == "."; at += 2) {
    if (is_one_of(tokens[at + 1], {"rn", "rz", "rm", "rp"})) return false;
    is_floating =
        is_floating || is_one_of(tokens[at + 1], {"f32", "f64", "f16", "bf16", "f32x2", "f16x2", "bf16x2"});
  }
  return is_floating;
}

}  // namespace

std::string with_version(std::string_view ptx, ir::Version version) {
  // The parser has seen that PTX starts with this directive, after any comments.
  const std::vector<Token> tokens = tokenize(ptx.substr(0, ptx.find(".entry", ptx.rfind(".version"))));
  const auto* start = tokens.at(2).text.begin();
  const auto* end = tokens.at(4).text.end();
  return std::string(ptx.begin(), start) + image::to_string(version) + std::string(end, ptx.end());
}

std::string with_assembler_options(std::string_view ptx, const AssemblerOptions& options) {
  if (options.most_registers == 0 && options.may_contract) return std::string(ptx);
  std::string result;
  const char* copied = ptx.data();
  const auto insert = [&](const char* place, const std::string& text) {
    result.append(copied, place).append(text);
    copied = place;
  };
  const std::vector<Token> tokens = tokenize(ptx);
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const Tokens rest = Tokens(tokens).subspan(at);
    if (tokens[at - 1].text != ".") {
      if (!options.may_contract && is_contractible(rest)) insert(rest[0].text.end(), ".rn");
    } else if (rest[0].text == "entry" && options.most_registers > 0) {
      if (const char* place = place_for_register_limit(rest))
        insert(place, fmt::format(".maxnreg {}\n", options.most_registers));
    }
  }
  return result.append(copied, ptx.end());
}

std::string without_wide_inserts(std::string_view ptx) {
  constexpr std::string_view opcode = "bfi.b64";
  std::set<std::string_view> joined;
  return join(split(ptx, '\n'), "\n", [&](std::string_view line) {
    const std::string_view code = trim(line);
    if (contains(code, ".entry ") || contains(code, ".func ")) joined.clear();
    if (!code.starts_with(opcode)) return std::string(line);
    const auto operands = split(code.substr(opcode.size()), ',');
    const bool joins_halves =
        operands.size() == 5 && code.ends_with(", 32, 32;") && joined.contains(trim(operands[1]));
    joined.insert(trim(operands[0]));
    if (!joins_halves || contains(code, "%low")) return std::string(line);
    return fmt::format(
        "\t{{ .reg .b64 %low; and.b64 %low, {}, 4294967295; mad.lo.u64 {}, {}, 4294967296, %low; }}",
        trim(operands[2]), trim(operands[0]), trim(operands[1]));
  });
}

}  // namespace ptxbind::generator

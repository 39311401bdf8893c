#include "image/table.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/oldest_driver.hpp"
#include "ir/syntax/parse.hpp"

namespace ptxbind::image {
namespace {

std::size_t store_once(Table& table, std::string_view body) {
  const auto found = std::ranges::find(table.bodies, body);
  const std::size_t index = found - table.bodies.begin();
  if (found == table.bodies.end()) table.bodies.emplace_back(body);
  return index;
}

/// Takes the next word off the front, past blanks and comments.
std::string_view take_word(std::string_view& text) {
  const auto drop_through = [&](std::string_view end) {
    const auto at = text.find(end);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  };
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (text.starts_with("//")) {
      drop_through("\n");
    } else if (text.starts_with("/*")) {
      drop_through("*/");
    } else {
      break;
    }
  }
  const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n,/"));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

void add_ptx(Table& table, std::string_view text) {
  const std::string clean = normalize_text(text);
  std::string_view body = clean;
  for (const std::string_view directive : {".version", ".target"}) {
    if (take_word(body) != directive) fail("not PTX: it must start with .version and .target");
    take_word(body);
  }
  const ir::Module header = ir::parse(std::string_view(clean).substr(0, clean.size() - body.size()));
  table.images.push_back({parse_target(header.target), Format::ptx, header.version, store_once(table, body)});
}

void add_cubin(Table& table, Target target, ir::Version toolkit, std::string_view bytes) {
  table.images.push_back({target, Format::cubin, toolkit, store_once(table, bytes)});
}

std::string ascii_only(std::string_view ptx) {
  std::string text(ptx);
  std::ranges::replace_if(
      text, [](char c) { return static_cast<unsigned char>(c) > 0x7f; }, '?');
  return text;
}

std::string code_of(const Table& table, const Image& image) {
  const std::string& body = table.bodies[image.body];
  if (image.format == Format::cubin) return body;
  return fmt::format(".version {}\n.target {}", to_string(image.version), to_string(image.target)) +
         ascii_only(body);
}

CudaVersion oldest_driver(const Image& image) {
  constexpr CudaVersion runtime{cuda::oldest_driver_version};
  const CudaVersion toolkit = oldest_driver(image.version);
  if (image.format == Format::ptx) return std::max(runtime, toolkit);
  // Machine code loads on every driver of its major version that knows the target.
  const auto floor = oldest_ptx_version(image.target);
  return std::max(
      {runtime, CudaVersion{toolkit.value / 1000 * 1000}, floor ? oldest_driver(*floor) : toolkit});
}

std::string to_string(const Image& image) {
  return to_string(image.target) + (image.format == Format::cubin ? " cubin" : "");
}

std::string signature_of(const Kernel& kernel) {
  std::string list;
  for (const Parameter& parameter : kernel.parameters)
    list += (list.empty() ? "" : ", ") + parameter.spelling;
  return fmt::format("{}({})", kernel.name, list);
}

Parameter describe_parameter(const ir::Variable& parameter, std::size_t index) {
  using Kind = ValueType::Kind;
  constexpr std::size_t most_bytes = 32'764;
  if (parameter.size() > most_bytes) {
    fail("line {}: a parameter has {} bytes, and CUDA allows {}", parameter.line, parameter.size(),
         most_bytes);
  }
  const bool scalar = parameter.dimensions.empty() && parameter.vector_width == 1;
  Kind kind = Kind::untyped;
  if (scalar && (parameter.type == "f32" || parameter.type == "f64")) kind = Kind::floating;
  if (scalar && (parameter.type.starts_with('u') || parameter.type.starts_with('s'))) kind = Kind::integer;
  return {.name = fmt::format("param_{}", index),
          .spelling = scalar ? "." + parameter.type : fmt::format(".b8[{}]", parameter.size()),
          .type = {.kind = kind, .size = static_cast<std::uint32_t>(parameter.size())},
          .alignment = static_cast<std::uint32_t>(parameter.alignment())};
}

Table table_from_ptx(std::string_view name, std::string_view text) {
  const ir::Module module = ir::parse(normalize_text(text), ir::Bodies::skip);
  Table table{.name = std::string(name)};
  add_ptx(table, text);
  for (const ir::Function& function : module.functions) {
    if (!function.is_kernel || !function.is_defined) continue;
    Kernel& kernel = table.kernels.emplace_back(Kernel{.name = function.name, .symbols = {function.name}});
    for (const ir::Variable& parameter : function.parameters) {
      kernel.parameters.push_back(describe_parameter(parameter, kernel.parameters.size()));
    }
  }
  for (const ir::Variable& variable : module.variables) {
    if (variable.space == ir::Space::global || variable.space == ir::Space::constant) {
      table.variables.push_back({variable.name, {variable.name}});
    }
  }
  return table;
}

}  // namespace ptxbind::image

#include "image/target.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"

namespace ptxbind::image {
namespace {

struct Release {
  ir::Version ptx;
  int cuda;
};

// A table, because no formula holds across 8.5 and 8.6.
constexpr Release releases[] = {
    {{3, 0}, 4020},  {{3, 1}, 5000},  {{3, 2}, 5050},  {{4, 0}, 6000},  {{4, 1}, 6050},  {{4, 2}, 7000},
    {{4, 3}, 7050},  {{5, 0}, 8000},  {{6, 0}, 9000},  {{6, 1}, 9010},  {{6, 2}, 9020},  {{6, 3}, 10000},
    {{6, 4}, 10010}, {{6, 5}, 10020}, {{7, 0}, 11000}, {{7, 1}, 11010}, {{7, 2}, 11020}, {{7, 3}, 11030},
    {{7, 4}, 11040}, {{7, 5}, 11050}, {{7, 6}, 11060}, {{7, 7}, 11070}, {{7, 8}, 11080}, {{8, 0}, 12000},
    {{8, 1}, 12010}, {{8, 2}, 12020}, {{8, 3}, 12030}, {{8, 4}, 12040}, {{8, 5}, 12050}, {{8, 6}, 12070},
    {{8, 7}, 12080}, {{8, 8}, 12090}, {{9, 0}, 13000}, {{9, 1}, 13010}, {{9, 2}, 13020}, {{9, 3}, 13030},
    {{9, 4}, 13040}};

struct Floor {
  int sm;
  ir::Version ptx;
};

constexpr Floor floors[] = {
    {30, {3, 0}},  {32, {4, 0}},  {35, {3, 1}},  {37, {4, 1}},  {50, {4, 0}}, {52, {4, 1}},  {53, {4, 2}},
    {60, {5, 0}},  {61, {5, 0}},  {62, {5, 0}},  {70, {6, 0}},  {72, {6, 1}}, {75, {6, 3}},  {80, {7, 0}},
    {86, {7, 1}},  {87, {7, 4}},  {88, {9, 0}},  {89, {7, 8}},  {90, {7, 8}}, {100, {8, 6}}, {101, {8, 6}},
    {103, {8, 8}}, {107, {9, 4}}, {110, {9, 0}}, {120, {8, 7}}, {121, {8, 8}}};

/// Takes a number of at most three digits off the front.
std::optional<int> take_number(std::string_view& text) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || number > 999) return {};
  text.remove_prefix(end - text.data());
  return static_cast<int>(number);
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Thor was 10.1 until CUDA 13 renamed it 11.0; it is no member of the 10.x family.
int renamed(int sm) { return sm == 101 ? 110 : sm; }

/// Machine code is not promised to carry over to or from these.
bool is_tegra(int sm) {
  return sm == 32 || sm == 53 || sm == 62 || sm == 72 || sm == 87 || renamed(sm) == 110;
}

}  // namespace

Target parse_target(std::string_view text) {
  std::string_view rest = text;
  if (!take(rest, "sm_")) take(rest, "compute_");
  auto sm = take_number(rest);
  if (sm && take(rest, ".")) {
    const auto minor = take_number(rest);
    sm = minor && *minor < 10 ? *sm * 10 + *minor : 0;
  }
  Target target{sm.value_or(0)};
  if (take(rest, "a")) {
    target.suffix = Target::Suffix::architecture;
  } else if (take(rest, "f")) {
    target.suffix = Target::Suffix::family;
  }
  if (target.sm < 10 || !rest.empty()) fail("'{}' is not a target; write one like sm_80, 90a or 8.6", text);
  return target;
}

CudaVersion parse_cuda_version(std::string_view text) {
  std::string_view rest = text;
  const auto major = take_number(rest);
  const auto minor = take(rest, ".") ? take_number(rest) : 0;
  if (!major || !minor || *major > 99 || *minor > 99 || !rest.empty()) {
    fail("'{}' is not a CUDA version; write one like 12.2", text);
  }
  return {*major * 1000 + *minor * 10};
}

std::string to_string(Target target) {
  constexpr const char* suffixes[] = {"", "f", "a"};
  return fmt::format("sm_{}{}", target.sm, suffixes[static_cast<int>(target.suffix)]);
}

std::string to_string(CudaVersion version) {
  return fmt::format("{}.{}", version.value / 1000, version.value % 1000 / 10);
}

std::string to_string(ir::Version version) { return fmt::format("{}.{}", version.major, version.minor); }

std::string capability_name(int sm) { return fmt::format("{}.{}", sm / 10, sm % 10); }

std::optional<ir::Version> oldest_ptx_version(Target target) {
  const auto* floor = std::ranges::find(floors, target.sm, &Floor::sm);
  if (floor == std::end(floors)) return {};
  if (target.suffix == Target::Suffix::none) return floor->ptx;
  const bool family = target.suffix == Target::Suffix::family;
  if (target.sm < (family ? 100 : 90)) return {};
  return std::max(floor->ptx, family ? ir::Version{8, 8} : ir::Version{8, 0});
}

std::optional<ir::Version> next_ptx_version(ir::Version version) {
  const auto* next = std::ranges::upper_bound(releases, version, {}, &Release::ptx);
  if (next == std::end(releases)) return {};
  return next->ptx;
}

CudaVersion oldest_driver(ir::Version version) {
  const auto* release = std::ranges::lower_bound(releases, version, {}, &Release::ptx);
  if (release != std::end(releases)) return {release->cuda};
  // Since 9.0 the two have moved in step. If that ends, the driver's own refusal still moves us on.
  return {(version.major + 4) * 1000 + version.minor * 10};
}

std::optional<std::string> device_mismatch(Target target, Format format, int sm) {
  const int wanted = renamed(target.sm);
  const int device = renamed(sm);
  const std::string name = capability_name(target.sm);
  if (wanted == device) return {};
  if (target.suffix == Target::Suffix::architecture || (format == Format::cubin && is_tegra(wanted))) {
    return fmt::format("runs only on compute capability {}", name);
  }
  if (target.suffix == Target::Suffix::family || format == Format::cubin) {
    if (wanted / 10 != device / 10 || device < wanted) {
      return fmt::format("runs only on compute capability {}.x from {} on", target.sm / 10, name);
    }
    if (format == Format::cubin && is_tegra(device))
      return "is desktop machine code, and the device is a Tegra";
    return {};
  }
  if (sm < target.sm) {
    return fmt::format("needs compute capability {} or later", name);
  }
  return {};
}

}  // namespace ptxbind::image

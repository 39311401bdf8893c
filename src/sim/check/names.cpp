#include "sim/check/names.hpp"

#include <algorithm>
#include <charconv>

#include "ir/syntax/scopes.hpp"
#include "sim/check/reject.hpp"

namespace ptxbind::sim {
namespace {

using MeaningKind = Meaning::Kind;

struct RegisterSpelling {
  std::string_view name;
  std::string_view type = "u32";
  std::size_t vector_width = 1;
};

// clang-format off
constexpr RegisterSpelling register_spellings[] = {
    {"%tid", "u32", 4}, {"%ntid", "u32", 4}, {"%ctaid", "u32", 4}, {"%nctaid", "u32", 4}, {"%clusterid", "u32", 4},
    {"%nclusterid", "u32", 4}, {"%cluster_ctaid", "u32", 4}, {"%cluster_nctaid", "u32", 4}, {"%cluster_ctarank"},
    {"%cluster_nctarank"}, {"%is_explicit_cluster", "pred"}, {"%laneid"}, {"%warpid"}, {"%nwarpid"}, {"%smid"}, {"%nsmid"},
    {"%gridid", "u64"}, {"%lanemask_eq"}, {"%lanemask_le"}, {"%lanemask_lt"}, {"%lanemask_ge"}, {"%lanemask_gt"},
    {"%clock"}, {"%clock_hi"}, {"%clock64", "u64"}, {"%globaltimer", "u64"}, {"%globaltimer_lo"}, {"%globaltimer_hi"},
    {"%total_smem_size"}, {"%aggr_smem_size"}, {"%dynamic_smem_size"}, {"%current_graph_exec", "u64"}};
// clang-format on

std::optional<Meaning> find_special_register(std::string_view name) {
  const auto* found = std::ranges::find(register_spellings, name, &RegisterSpelling::name);
  if (found != std::end(register_spellings))
    return Meaning{MeaningKind::special_register, found->type, found->vector_width};
  if (name.starts_with("%pm") && name.ends_with("_64")) return Meaning{MeaningKind::special_register, "u64"};
  if (name.starts_with("%reserved_smem_offset_") || ir::range_stem(name) == "%pm" ||
      ir::range_stem(name) == "%envreg")
    return Meaning{MeaningKind::special_register, "b32"};
  return std::nullopt;
}

Meaning meaning_of(const ir::Variable& variable) {
  return {variable.space == ir::Space::reg ? MeaningKind::reg : MeaningKind::variable, variable.type,
          variable.vector_width, &variable};
}

}  // namespace

Names::Names(const ir::Module& module) {
  for (const ir::Variable& variable : module.variables) module_variables_[variable.name] = &variable;
  for (const ir::Function& function : module.functions) {
    if (module_variables_.contains(function.name))
      reject(function.line, "'{}' is declared twice", function.name);
    functions_[function.name] = &function;
  }
}

void Names::enter(const ir::Function& function) {
  variables_.clear();
  ranges_.clear();
  labels_.clear();
  scopes_.assign(1, {});
  for (const ir::Statement& statement : function.body) {
    const auto* label = std::get_if<ir::Label>(&statement);
    const auto* directive = std::get_if<ir::Directive>(&statement);
    const std::string_view name = label != nullptr       ? label->name
                                  : directive != nullptr ? directive->label
                                                         : std::string_view();
    if (!name.empty() && !labels_.insert(name).second)
      reject(function.line, "{} has the label '{}' twice", function.name, name);
  }
  for (const ir::Variable& parameter : function.parameters) declare(parameter);
  for (const ir::Variable& result : function.results) declare(result);
}

// The parser has renamed what an inner scope hides, so any clash that is left is within one scope.
void Names::declare(const ir::Variable& variable) {
  const bool is_range = variable.register_count != 0;
  const bool is_taken =
      !is_range && (find_local(variable.name) != nullptr || labels_.contains(variable.name));
  if (is_taken || !(is_range ? ranges_ : variables_).emplace(variable.name, &variable).second)
    reject(variable.line, "'{}' is declared twice", variable.name);
  scopes_.back().push_back(&variable);
}

void Names::change_scope(ir::Scope scope) {
  if (scope == ir::Scope::open) return scopes_.push_back({});
  for (const ir::Variable* variable : scopes_.back())
    (variable->register_count != 0 ? ranges_ : variables_).erase(variable->name);
  scopes_.pop_back();
}

const ir::Variable* Names::find_local(std::string_view name) const {
  if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
  // The range's own name may end in digits too.
  for (std::size_t digits = ir::range_stem(name).size(); digits < name.size(); ++digits) {
    const auto range = ranges_.find(name.substr(0, digits));
    std::uint32_t number = UINT32_MAX;
    std::from_chars(name.data() + digits, name.data() + name.size(), number);
    if (range != ranges_.end() && number < range->second->register_count) return range->second;
  }
  return nullptr;
}

std::optional<Meaning> Names::find_whole(std::string_view name, int line) const {
  if (const ir::Variable* local = find_local(name)) return meaning_of(*local);
  if (labels_.contains(name)) return Meaning{MeaningKind::label};
  if (const auto found = functions_.find(name); found != functions_.end())
    return Meaning{.kind = MeaningKind::function, .function = found->second};
  const auto found = module_variables_.find(name);
  if (found == module_variables_.end()) return find_special_register(name);
  // The definition of a visible one has replaced any earlier declaration.
  const ir::Variable& variable = *found->second;
  if (variable.line > line && variable.linkage == ir::Linkage::internal) return std::nullopt;
  return meaning_of(variable);
}

std::optional<Meaning> Names::find(std::string_view name, int line) const {
  const std::size_t dot = name.find('.');
  std::optional<Meaning> meaning = find_whole(name.substr(0, dot), line);
  if (!meaning || dot == std::string_view::npos) return meaning;
  // Anything but one element of a vector selects bytes, which only the video instructions do.
  const std::string_view selector = name.substr(dot + 1);
  const std::size_t element =
      selector.size() == 1 ? std::string_view("xyzwrgba").find(selector) : std::string_view::npos;
  if (element == std::string_view::npos || meaning->vector_width == 1 || element % 4 >= meaning->vector_width)
    return std::nullopt;
  meaning->vector_width = 1;
  return meaning;
}

}  // namespace ptxbind::sim

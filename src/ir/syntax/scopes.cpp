#include "ir/syntax/scopes.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"

namespace ptxbind::ir {
namespace {

// A label is in force in its whole scope, a variable only after its declaration.
std::string* label_of(Statement& statement) {
  if (auto* label = std::get_if<Label>(&statement)) return &label->name;
  auto* directive = std::get_if<Directive>(&statement);
  return directive != nullptr && !directive->label.empty() ? &directive->label : nullptr;
}

class Renamer {
 public:
  explicit Renamer(const std::function<bool(const std::string&)>& module_declares)
      : module_declares_(module_declares) {}

  void run(Function& function) {
    for (const Variable& result : function.results) reserve(result.name, false);
    for (const Variable& parameter : function.parameters) reserve(parameter.name, false);
    survey(function.body);
    for (Statement& statement : function.body) std::visit([&](auto& each) { visit(each); }, statement);
  }

 private:
  struct Binding {
    std::string new_name;
    std::uint32_t register_count;
    std::size_t depth;
  };
  using Bindings = std::vector<Binding>;  // of one name, innermost last

  // Reserves the outermost scope's names, which never change, and lists the labels of the others.
  void survey(std::vector<Statement>& body) {
    std::vector<std::size_t> open;
    for (Statement& statement : body) {
      if (const auto* scope = std::get_if<Scope>(&statement)) {
        if (*scope == Scope::close) {
          open.pop_back();
          continue;
        }
        open.push_back(labels_by_scope_.size());
        labels_by_scope_.emplace_back();
      } else if (std::string* label = label_of(statement)) {
        open.empty() ? reserve(*label, false) : labels_by_scope_[open.back()].push_back(label);
      } else if (const auto* variable = std::get_if<Variable>(&statement);
                 variable != nullptr && open.empty()) {
        reserve(variable->name, variable->register_count > 0);
      }
    }
  }

  void reserve(const std::string& name, bool is_range) {
    (is_range ? ranges_ : names_).insert(name);
    stems_.emplace(range_stem(name));
  }

  bool is_taken(const std::string& name, bool is_range) const {
    const std::string stem(range_stem(name));
    if (is_range) return stems_.contains(stem);
    return names_.contains(name) || (stem != name && ranges_.contains(stem)) || module_declares_(name);
  }

  void declare(std::string& name, std::uint32_t register_count) {
    const bool is_range = register_count > 0;
    std::string unique = name;
    while (is_taken(unique, is_range)) unique = fmt::format("{}${}_", name, ++serial_);
    reserve(name, is_range);
    if (unique == name) return;
    reserve(unique, is_range);
    Bindings& bindings = (is_range ? renamed_ranges_ : renamed_)[name];
    if (!bindings.empty() && bindings.back().depth == open_.size()) {
      fail("line {}: '{}' is declared twice in one scope", line_, name);
    }
    bindings.push_back({unique, register_count, open_.size()});
    open_.back().push_back(&bindings);
    name = unique;
  }

  const Binding* find_range(std::string_view name) const {
    const std::string stem(range_stem(name));
    const auto found = renamed_ranges_.find(stem);
    std::uint32_t index = 0;
    if (found == renamed_ranges_.end() ||
        std::from_chars(name.data() + stem.size(), name.data() + name.size(), index).ec != std::errc()) {
      return nullptr;
    }
    const auto binding = std::find_if(found->second.rbegin(), found->second.rend(),
                                      [&](const Binding& range) { return index < range.register_count; });
    return binding == found->second.rend() ? nullptr : &*binding;
  }

  void resolve(std::string& use) const {
    const std::string name = use.substr(0, use.find('.'));  // `v.x` selects from `v`
    const auto found = renamed_.find(name);
    const Binding* single =
        found == renamed_.end() || found->second.empty() ? nullptr : &found->second.back();
    const Binding* range = find_range(name);
    if (range != nullptr && (single == nullptr || range->depth > single->depth)) {
      use.replace(0, range_stem(name).size(), range->new_name);
    } else if (single != nullptr) {
      use.replace(0, name.size(), single->new_name);
    }
  }

  void resolve(Operand& operand) const {
    if (!operand.name.empty()) resolve(operand.name);
    for (Operand& element : operand.elements) resolve(element);
  }

  void visit(Instruction& instruction) {
    line_ = instruction.line;
    if (open_.empty()) return;
    if (instruction.guard) resolve(*instruction.guard);
    for (Operand& operand : instruction.operands) resolve(operand);
  }

  void visit(Variable& variable) {
    line_ = variable.line;
    if (open_.empty()) return;
    for (Operand& value : variable.initializer) resolve(value);
    declare(variable.name, variable.register_count);
  }

  void visit(Directive& directive) const {
    if (directive.name != "branchtargets") return;
    for (std::string& target : directive.arguments) resolve(target);
  }

  void visit(Label& /*renamed when its scope opened*/) const {}

  void visit(Scope scope) {
    if (scope == Scope::open) {
      open_.emplace_back();
      for (std::string* label : labels_by_scope_[scopes_opened_++]) declare(*label, 0);
    } else {
      for (Bindings* bindings : open_.back()) bindings->pop_back();
      open_.pop_back();
    }
  }

  const std::function<bool(const std::string&)>& module_declares_;
  std::unordered_set<std::string> names_, ranges_, stems_;
  std::unordered_map<std::string, Bindings> renamed_, renamed_ranges_;
  std::vector<std::vector<std::string*>> labels_by_scope_;
  std::vector<std::vector<Bindings*>> open_;  // what each open scope has bound
  std::size_t scopes_opened_ = 0;
  std::size_t serial_ = 0;
  int line_ = 1;
};

}  // namespace

std::string_view range_stem(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

void make_names_unique(Function& function, const std::function<bool(const std::string&)>& module_declares) {
  const auto is_scope = [](const Statement& statement) { return std::holds_alternative<Scope>(statement); };
  if (std::any_of(function.body.begin(), function.body.end(), is_scope)) {
    Renamer(module_declares).run(function);
  }
}

}  // namespace ptxbind::ir

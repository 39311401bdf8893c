#include "ir/ssa/form.hpp"

#include <algorithm>

namespace ptxbind::ir {

Form::Form(std::string name, std::vector<std::string> words, std::string layout)
    : name_(std::move(name)),
      words_(std::move(words)),
      layout_(std::move(layout)),
      opcode_(find_opcode(name_)) {
  for (const std::string_view word : words_) {
    if (const Type type = find_type(word); type != Type::none) {
      if (type_ == Type::none) type_ = type;
      source_type_ = type;
      has_floats_ |= is_floating(type);
    }
    const auto modifier = word == "shared::cluster" ? Modifier::cluster : find_modifier(word);
    if (modifier) modifiers_ |= std::uint64_t{1} << static_cast<unsigned>(*modifier);
    for (const Space space : {Space::param, Space::local, Space::shared, Space::global, Space::constant}) {
      if (word.substr(0, word.find(':')) == space_name(space)) space_ = space;
    }
  }
  category_ = find_category();
}

Category Form::find_category() const {
  using M = Modifier;
  if (has_any({M::cluster, M::bulk, M::proxy})) return Category::unknown;
  if (opcode_ == Opcode::cp) {
    if (has_any({M::ca, M::cg})) return Category::load;
    const bool waits = has_any({M::commit_group, M::wait_group, M::wait_all, M::mbarrier});
    return waits ? Category::cooperative : Category::unknown;
  }
  if (has(M::async)) return Category::unknown;
  if (opcode_ == Opcode::wmma && has_any({M::load, M::store})) {
    return has(M::load) ? Category::load : Category::store;
  }
  return usual_category(opcode_);
}

bool Form::has_any(std::initializer_list<Modifier> modifiers) const {
  return std::ranges::any_of(modifiers, [&](Modifier modifier) { return has(modifier); });
}

std::size_t Form::lanes() const {
  return has(Modifier::v8) ? 8 : has(Modifier::v4) ? 4 : has(Modifier::v2) ? 2 : 1;
}

std::string Form::spelling() const {
  std::string text = name_;
  for (const std::string& word : words_) (text += '.') += word;
  return text;
}

std::shared_ptr<const Form> Form::with(Modifier modifier) const {
  std::vector<std::string> words{std::string(ir::spelling(modifier))};
  words.insert(words.end(), words_.begin(), words_.end());
  return std::make_shared<Form>(name_, std::move(words), layout_);
}

std::shared_ptr<const Form> Form::with_opcode(Opcode opcode, Modifier removed) const {
  std::vector<std::string> words = words_;
  std::erase(words, ir::spelling(removed));
  return std::make_shared<Form>(std::string(ir::spelling(opcode)), std::move(words), layout_);
}

}  // namespace ptxbind::ir

#include "describe/signatures.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>

#include "base/fail.hpp"
#include "describe/brace_lists.hpp"
#include "describe/initial_values.hpp"
#include "describe/inventory.hpp"
#include "describe/names.hpp"
#include "describe/packing.hpp"
#include "describe/prototypes.hpp"
#include "describe/type_reader.hpp"
#include "describe/types.hpp"
#include "ir/syntax/parse.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// Each round reaches one pointer further into types that no kernel looks into.
constexpr int most_rounds = 64;

/// These are plain bits, but have copy constructors, and so has every struct that holds one.
bool holds_copying_builtin(const Type& type, const std::vector<Definition>& definitions) {
  const Type& core = innermost(type);
  if (core.kind != Type::Kind::defined) return core.name == "__half2" || core.name == "__nv_bfloat162";
  return std::ranges::any_of(definitions[core.definition].members, [&](const Member& member) {
    return holds_copying_builtin(member.type, definitions);
  });
}

/// Why the host cannot pass the parameter; empty if it can.
std::string objection(const dwarf::Entry& entry, const Type& type,
                      const std::vector<Definition>& definitions) {
  const dwarf::Entry* declared = unqualified(entry.type);
  if (declared->tag == dwarf::Tag::reference || declared->tag == dwarf::Tag::rvalue_reference) {
    return "is a reference; take a pointer or a value";
  }
  if (type.kind == Type::Kind::opaque && declared->tag == dwarf::Tag::base) {
    return fmt::format("is a {}, which has no counterpart on the host", declared->name);
  }
  if (type.kind == Type::Kind::opaque ||
      (type.kind == Type::Kind::defined && definitions[type.definition].is_unnamed())) {
    return "is a lambda, or another type that cannot be named from outside; use a struct at namespace scope";
  }
  if (type.kind == Type::Kind::defined && !definitions[type.definition].trivially_copyable &&
      !holds_copying_builtin(type, definitions)) {
    return fmt::format("has the type {}, which is not trivially copyable", type.name);
  }
  return packing_objection(type, definitions);
}

/// The compiler does not describe a large struct that the kernel never reads. Its entry is then null, and so
/// are those of the others of its size, since nothing tells which is which.
std::vector<const dwarf::Entry*> parameter_entries(const dwarf::Entry& function, const ir::Function& code) {
  constexpr std::uint64_t largest_number = 16;
  std::vector<const dwarf::Entry*> entries = function.children_with(dwarf::Tag::parameter);
  if (entries.size() >= code.parameters.size()) return entries;
  const auto size_of = [](const dwarf::Entry* entry) { return unqualified(entry->type)->size; };
  std::set<std::uint64_t> lacking;
  for (const ir::Variable& slot : code.parameters) {
    if (slot.size() > largest_number &&
        std::ranges::count(entries, slot.size(), size_of) <
            std::ranges::count(code.parameters, slot.size(), &ir::Variable::size))
      lacking.insert(slot.size());
  }
  std::erase_if(entries, [&](const dwarf::Entry* entry) { return lacking.contains(size_of(entry)); });
  for (std::size_t i = 0; i < code.parameters.size() && i <= entries.size(); ++i) {
    if (lacking.contains(code.parameters[i].size()))
      entries.insert(entries.begin() + static_cast<std::ptrdiff_t>(i), nullptr);
  }
  return entries;
}

/// What the text of the program tells.
struct Program {
  explicit Program(const Outline& outline) : scopes(outline), prototypes(outline) {}

  Scopes scopes;
  Prototypes prototypes;
};

/// One reading of one debug compilation.
class Round {
 public:
  Round(const dwarf::DebugInfo& debug, const Program& program, Probe& probe,
        std::vector<Definition>& definitions)
      : debug_(debug),
        scopes_(program.scopes),
        prototypes_(program.prototypes),
        probe_(probe),
        definitions_(definitions),
        types_(debug, program.scopes, probe, definitions) {}

  void describe(Kernel& kernel, const ir::Function& code) {
    const std::string& symbol = code.name;
    const Demangled demangled = demangle(symbol);
    const std::string name = demangled.parameters ? demangled.name : scopes_.qualify(symbol);
    kernel.name = types_.read_name(name);
    const dwarf::Entry* function = debug_.find(symbol);
    if (function == nullptr) {
      kernel.refusal = "the compiler does not describe it under -G";
      return;
    }
    const auto entries = parameter_entries(*function, code);
    const bool spelled = demangled.parameters && demangled.parameters->size() == entries.size();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const std::string by_position = Probe::parameter_of(name, i);
      const std::string& spelling = spelled ? (*demangled.parameters)[i] : by_position;
      const dwarf::Entry entry = entries[i] != nullptr ? *entries[i] : undescribed(spelling, by_position);
      Type type = spelled ? read_spelled(entry, spelling, by_position) : types_.read(entry.type, by_position);
      type.is_const = false;
      const std::string why = objection(entry, type, definitions_);
      if (!why.empty() && kernel.refusal.empty()) {
        kernel.refusal = fmt::format(
            "parameter {} {}", entry.name.empty() ? std::to_string(i + 1) : '`' + entry.name + '`', why);
      }
      kernel.parameters.push_back({entry.name, std::move(type)});
    }
    read_prototype(kernel, name, function->line);
  }

  /// Leaves the variable with no name if it is not the user's.
  void describe(Variable& variable, const std::string& symbol) {
    const dwarf::Entry* entry = debug_.find(symbol);
    if (entry == nullptr || debug_.file_of(*entry).starts_with('/')) return;
    const std::string name = scopes_.qualify(demangle(symbol).name);
    variable.name = types_.read_name(name);
    variable.type = types_.read(entry->type, fmt::format("decltype(::{})", name));
  }

 private:
  /// The entry that the compiler left out, with no name.
  dwarf::Entry undescribed(const std::string& spelling, const std::string& by_position) {
    static const dwarf::Entry unknown{dwarf::Tag::structure};
    const Facts* facts = probe_.ask(probe_.was_withdrawn(spelling) ? by_position : spelling);
    return {.tag = dwarf::Tag::parameter, .type = facts != nullptr ? facts->entry : &unknown};
  }

  void read_prototype(Kernel& kernel, const std::string& name, int line) {
    const std::string plain = name.substr(0, name.find('<'));
    const auto arguments = template_arguments(name);
    const auto prototype = prototypes_.find(join(scopes_.split(plain), "::"), arguments.has_value(),
                                            kernel.parameters.size(), line);
    if (!prototype) {
      kernel.required_template_arguments = undeduced_arguments(kernel);
      return;
    }
    kernel.declaration = prototype->text;
    kernel.template_parameters = prototype->template_parameters;
    kernel.default_arguments = prototype->default_arguments;
    if (!kernel.name.arguments || !prototype->first_optional) return;
    for (std::size_t count = *prototype->first_optional; count < arguments->size(); ++count) {
      const std::string shorter =
          fmt::format("{}<{}>", plain, join(std::span(*arguments).first(count), ", "));
      if (!probe_.is_same_kernel(name, shorter)) kernel.required_template_arguments = count + 1;
    }
  }

  /// The mangled name tells `wchar_t` from `int`, which DWARF does not,
  /// and names a type even among overloads.
  Type read_spelled(const dwarf::Entry& entry, const std::string& spelling, const std::string& by_position) {
    if (const auto plain = spelled_type(spelling, [](const std::string&) { return std::nullopt; }))
      return *plain;
    return types_.read(entry.type, probe_.was_withdrawn(spelling) ? by_position : spelling);
  }

  const dwarf::DebugInfo& debug_;
  const Scopes& scopes_;
  const Prototypes& prototypes_;
  Probe& probe_;
  const std::vector<Definition>& definitions_;
  TypeReader types_;
};

/// Describes the kernels and variables that first appear in one image.
Description describe_image(const Description& before, std::size_t image, const Code& code,
                           const Recompile& compile) {
  const image::Target target = code.target;
  std::unordered_map<std::string_view, const ir::Function*> functions;
  for (const ir::Function& function : code.outline.functions) functions[function.name] = &function;
  Probe probe;
  std::optional<Program> program;
  for (int count = 0; count < most_rounds; ++count) {
    const std::string appendix = probe.code();
    const Compilation compiled = compile(target, Debug::yes, appendix);
    if (compiled.ptx.empty()) {
      if (appendix.empty())
        fail("it does not compile with -G, which the signatures need:\n{}", trim(compiled.log));
      probe.withdraw(compiled.log);
      continue;
    }
    if (!program) program.emplace(read_outline(compiled.program_text));
    const ir::Module module = ir::parse(compiled.ptx, ir::Bodies::skip);
    const dwarf::DebugInfo debug(module);
    probe.read_answers(module, debug);

    Description draft = before;
    Round round(debug, *program, probe, draft.definitions);
    for (Kernel& kernel : draft.kernels) {
      if (first_image(kernel.symbols) == image) round.describe(kernel, *functions.at(kernel.symbols[image]));
    }
    for (Variable& variable : draft.variables) {
      if (first_image(variable.symbols) == image) round.describe(variable, variable.symbols[image]);
    }
    if (probe.has_open_questions()) continue;
    const auto compile_with = [&](const std::string& more) { return compile(target, Debug::no, more); };
    find_initial_values(draft.definitions, before.definitions.size(), compile_with);
    decide_on_lists(draft.definitions, before.definitions.size(), compile_with);
    return draft;
  }
  fail("its types point to further types more than {} times over", most_rounds);
}

}  // namespace

Description describe_cuda(std::span<const Code> images, const Recompile& compile) {
  Description description = take_inventory(images);
  if (description.kernels.empty()) return description;
  std::set<std::size_t> needed;
  for (const Kernel& kernel : description.kernels) needed.insert(first_image(kernel.symbols));
  for (const Variable& variable : description.variables) needed.insert(first_image(variable.symbols));
  for (const std::size_t image : needed)
    description = describe_image(description, image, images[image], compile);
  std::erase_if(description.variables, [&](const Variable& variable) {
    const std::string why = packing_objection(variable.type, description.definitions);
    if (!why.empty())
      description.warnings.push_back(
          fmt::format("refused the variable {}: it {}", variable.name.source, why));
    return variable.name.source.empty() || !why.empty();
  });
  return description;
}

}  // namespace ptxbind::generator

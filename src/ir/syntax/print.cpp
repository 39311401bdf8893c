#include "ir/syntax/print.hpp"

#include <iterator>
#include <unordered_set>

#include <fmt/core.h>

namespace ptxbind::ir {
namespace {

void collect_names(const std::vector<Operand>& operands, std::unordered_set<std::string_view>& names) {
  for (const Operand& operand : operands) {
    if (!operand.name.starts_with('%')) names.insert(operand.name);
    collect_names(operand.elements, names);
  }
}

std::unordered_set<std::string_view> names_used(const Module& module) {
  std::unordered_set<std::string_view> names;
  for (const Variable& variable : module.variables) collect_names(variable.initializer, names);
  for (const Function& function : module.functions) {
    for (const Statement& statement : function.body) {
      if (const auto* instruction = std::get_if<Instruction>(&statement)) {
        collect_names(instruction->operands, names);
      }
    }
  }
  return names;
}

class Printer {
 public:
  std::string text;

  void write(const Module& module) {
    format(".version {}.{}\n.target {}", module.version.major, module.version.minor, module.target);
    for (const std::string& option : module.target_options) {
      if (option != "debug") format(", {}", option);  // it demands the debug sections
    }
    if (module.version >= Version{2, 3}) format("\n.address_size {}", module.address_size);
    text += "\n\n";
    for (const SourceFile& file : module.files) write(file);
    write_directives(module, "pragma");
    // Declarations come first, because variables and functions may name any function.
    const auto used = names_used(module);
    for (const Function& function : module.functions) {
      if (function.is_kernel && function.is_defined && !used.contains(function.name)) continue;
      write_signature(function);
      text += ";\n";
    }
    for (const Variable& variable : module.variables) write_statement(variable);
    for (const Function& function : module.functions) {
      if (function.is_defined) write_definition(function);
    }
    write_directives(module, "alias");
  }

  void write(const Instruction& instruction) {
    if (instruction.guard) {
      text += '@';
      write(*instruction.guard);
      text += ' ';
    }
    text += instruction.opcode;
    for (const std::string& modifier : instruction.modifiers) (text += '.') += modifier;
    if (!instruction.operands.empty()) write_list(" ", instruction.operands, "");
    text += ';';
  }

 private:
  template <class... Args>
  void format(fmt::format_string<Args...> pattern, Args&&... args) {
    // Not format_to: clang 14 cannot link that to a libfmt that g++ built.
    text += fmt::format(pattern, std::forward<Args>(args)...);
  }

  template <class Item>
  void write_list(std::string_view open, const std::vector<Item>& items, std::string_view close,
                  std::string_view separator = ", ") {
    text += open;
    for (const Item& item : items) {
      if (&item != items.data()) text += separator;
      write(item);
    }
    text += close;
  }

  void write(const std::string& word) { text += word; }

  void write(const SourceFile& file) {
    format(".file {} \"", file.index);
    for (const char c : file.path) {
      if (c == '\\') text += '\\';
      text += c;
    }
    text += "\"\n";
  }

  void write_offset(std::int64_t offset) {
    if (offset != 0) format("+{}", offset);
  }

  void write(const Operand& operand) {
    switch (operand.kind) {
      case Operand::Kind::name:
        if (operand.negated) text += '!';
        text += operand.name;
        return write_offset(operand.value);
      case Operand::Kind::integer:
        return format("{}", operand.value);
      case Operand::Kind::float32:
        return format("0f{:08X}", static_cast<std::uint32_t>(operand.value));
      case Operand::Kind::float64:
        return format("0d{:016X}", static_cast<std::uint64_t>(operand.value));
      case Operand::Kind::address:
        (text += '[') += operand.name;
        operand.name.empty() ? format("{}", operand.value) : write_offset(operand.value);
        return write_list(operand.elements.empty() ? "" : ", ", operand.elements, "]");
      case Operand::Kind::vector:
        return write_list("{", operand.elements, "}");
      case Operand::Kind::list:
        return write_list("(", operand.elements, ")");
      case Operand::Kind::pair:
        return write_list("", operand.elements, "", "|");
      case Operand::Kind::applied:
        text += operand.name;
        write_list("(", operand.elements, ")");
        return write_offset(operand.value);
    }
  }

  void write_linkage(Linkage linkage) {
    if (linkage != Linkage::internal) format(".{} ", linkage_name(linkage));
  }

  void write(const Variable& variable) {
    const bool describes_pointee =
        !variable.attributes.empty() && !variable.attributes.starts_with(".attribute");
    write_linkage(variable.linkage);
    format(".{} ", space_name(variable.space));
    if (!variable.attributes.empty() && !describes_pointee) format("{} ", variable.attributes);
    if (variable.declared_alignment != 0) format(".align {} ", variable.declared_alignment);
    if (variable.vector_width > 1) format(".v{} ", variable.vector_width);
    format(".{} ", variable.type);
    if (describes_pointee) format("{} ", variable.attributes);
    text += variable.name;
    if (variable.register_count > 0) format("<{}>", variable.register_count);
    for (const std::uint64_t extent : variable.dimensions) {
      extent == 0 ? format("[]") : format("[{}]", extent);
    }
    if (variable.initializer.empty()) return;
    text += " = ";
    if (variable.type.ends_with("ref")) return write_fields(variable.initializer);
    std::vector<std::uint64_t> extents = variable.dimensions;
    if (variable.vector_width > 1) extents.push_back(variable.vector_width);
    std::size_t next = 0;
    write_initializer(variable.initializer, extents, 0, next);
  }

  void write_fields(const std::vector<Operand>& fields) {
    for (const Operand& field : fields) {
      format("{}{} = ", &field == fields.data() ? "{" : ", ", field.name);
      write(field.elements.front());
    }
    text += '}';
  }

  void write_initializer(const std::vector<Operand>& values, const std::vector<std::uint64_t>& extents,
                         std::size_t depth, std::size_t& next) {
    if (depth == extents.size()) return write(values[next++]);
    text += '{';
    for (std::uint64_t i = 0; i < extents[depth] && next < values.size(); ++i) {
      if (i > 0) text += ", ";
      write_initializer(values, extents, depth + 1, next);
    }
    text += '}';
  }

  void write(const Directive& directive) {
    if (!directive.label.empty()) format("{}: ", directive.label);
    format(".{}", directive.name);
    if (!directive.arguments.empty()) write_list(" ", directive.arguments, "");
  }

  template <class Declaration>
  void write_statement(const Declaration& declaration) {
    write(declaration);
    text += ";\n";
  }

  void write_directives(const Module& module, std::string_view name) {
    for (const Directive& directive : module.directives) {
      if (directive.name == name) write_statement(directive);
    }
  }

  void write_signature(const Function& function) {
    write_linkage(function.linkage);
    text += function.is_kernel ? ".entry " : ".func ";
    if (!function.results.empty()) write_list("(", function.results, ") ");
    text += function.name;
    write_list("(", function.parameters, ")");
    for (const Directive& directive : function.directives) {
      if (directive.name == "pragma") continue;
      text += '\n';
      write(directive);
    }
  }

  void write_definition(const Function& function) {
    text += '\n';
    write_signature(function);
    text += '\n';
    for (const Directive& directive : function.directives) {
      if (directive.name == "pragma") write_statement(directive);
    }
    text += "{\n";
    source_ = {};
    for (const Statement& statement : function.body) {
      std::visit([&](const auto& each) { write_line(each); }, statement);
    }
    text += "}\n";
  }

  void write_line(const Label& label) { (text += label.name) += ":\n"; }

  void write_line(Scope scope) { text += scope == Scope::open ? "\t{\n" : "\t}\n"; }

  void write_line(const Instruction& instruction) {
    if (instruction.source.file != 0 && instruction.source != source_) {
      source_ = instruction.source;
      format("\t.loc {} {} {}\n", source_.file, source_.line, source_.column);
    }
    text += '\t';
    write(instruction);
    text += '\n';
  }

  template <class Declaration>
  void write_line(const Declaration& declaration) {
    text += '\t';
    write_statement(declaration);
  }

  SourcePosition source_;
};

}  // namespace

std::string print(const Module& module) {
  Printer printer;
  printer.write(module);
  return std::move(printer.text);
}

std::string print(const Instruction& instruction) {
  Printer printer;
  printer.write(instruction);
  return std::move(printer.text);
}

}  // namespace ptxbind::ir

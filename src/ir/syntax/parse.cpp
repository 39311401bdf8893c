#include "ir/syntax/parse.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <unordered_map>

#include "base/fail.hpp"
#include "ir/syntax/lexer.hpp"
#include "ir/syntax/limits.hpp"
#include "ir/syntax/parse_operand.hpp"
#include "ir/syntax/parse_variable.hpp"
#include "ir/syntax/scopes.hpp"

namespace ptxbind::ir {
namespace {

using Kind = Token::Kind;

std::string unquote(std::string_view quoted) {
  std::string text;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) ++i;
    text += quoted[i];
  }
  return text;
}

class Parser {
 public:
  Parser(std::string_view text, Bodies bodies) : lexer_(text), bodies_(bodies) {}

  Module run() {
    header();
    while (!lexer_.at(Kind::end)) top_level();
    return std::move(module_);
  }

  std::vector<Statement> run_on_body() { return body(); }

 private:
  int small_number(std::string_view description) {
    return static_cast<int>(parse_count(lexer_, description, INT_MAX));
  }

  std::string name() { return std::string(lexer_.expect(Kind::word, "a name")); }

  void header() {
    lexer_.expect(".version");
    const std::string_view text = lexer_.peek().text;
    const char* end = text.data() + text.size();
    const char* dot = std::from_chars(text.data(), end, module_.version.major).ptr;
    if (end - dot < 2 || *dot != '.' || std::from_chars(dot + 1, end, module_.version.minor).ptr != end) {
      lexer_.refuse_token("a version such as 8.0");
    }
    lexer_.take();
    lexer_.expect(".target");
    module_.target = name();
    while (lexer_.accept(",")) module_.target_options.push_back(name());
    module_.address_size = lexer_.accept(".address_size") ? small_number("an address size") : 32;
  }

  void top_level() {
    if (lexer_.accept(".file")) return file();
    if (lexer_.accept(".section")) return section();
    if (lexer_.at(".pragma") || lexer_.at(".alias")) return module_.directives.push_back(directive());
    const Linkage declared = declarations_.linkage();
    if (lexer_.at(".entry") || lexer_.at(".func")) return add(function(declared));
    for (Variable& variable : declarations_.variables(declared)) add(std::move(variable));
  }

  template <class Named>
  void add(Named item, std::vector<Named>& all, std::unordered_map<std::string, std::size_t>& positions,
           bool (*is_definition)(const Named&)) {
    const auto [position, is_new] = positions.try_emplace(item.name, all.size());
    if (is_new) return all.push_back(std::move(item));
    if (!is_definition(item)) return;
    Named& earlier = all[position->second];
    if (is_definition(earlier)) fail("line {}: '{}' is defined twice", item.line, item.name);
    earlier = std::move(item);
  }

  void add(Function function) {
    add<Function>(std::move(function), module_.functions, function_positions_,
                  [](const Function& each) { return each.is_defined; });
  }

  void add(Variable variable) {
    add<Variable>(std::move(variable), module_.variables, variable_positions_,
                  [](const Variable& each) { return each.linkage != Linkage::external; });
  }

  void file() {
    const int index = small_number("a file number");
    module_.files.push_back({index, unquote(lexer_.expect(Kind::string, "a path"))});
    while (lexer_.accept(",")) lexer_.expect(Kind::number, "a time or a size");
  }

  void section() {
    const std::string title(lexer_.expect(Kind::directive, "a section's name"));
    module_.sections.push_back({title, std::string(lexer_.take_enclosed("{", "}"))});
  }

  // One that ends in a semicolon.
  Directive directive(std::string label = {}) {
    Directive result{.name = std::string(lexer_.take().text.substr(1)), .label = std::move(label)};
    do {
      const Token first = lexer_.peek();
      do {
        if (lexer_.at(Kind::end) || lexer_.at("{") || lexer_.at("}")) lexer_.expect(";");
        lexer_.at("(") ? void(lexer_.take_enclosed("(", ")")) : void(lexer_.take());
      } while (!lexer_.at(",") && !lexer_.at(";"));
      result.arguments.emplace_back(lexer_.text_since(first));
    } while (lexer_.accept(","));
    lexer_.expect(";");
    return result;
  }

  Function function(Linkage declared) {
    const Token keyword = lexer_.take();
    Function result{.is_kernel = keyword.text == ".entry", .linkage = declared, .line = keyword.line};
    if (!result.is_kernel) result.results = declarations_.parameters();
    result.name = name();
    result.parameters = declarations_.parameters();
    while (lexer_.at(Kind::directive)) result.directives.push_back(function_directive());
    if (lexer_.accept(";")) return result;
    result.is_defined = true;
    if (bodies_ == Bodies::skip) {
      lexer_.take_enclosed("{", "}");
      return result;
    }
    result.body = body();
    make_names_unique(result, [&](const std::string& name) {
      return name == result.name || function_positions_.contains(name) || variable_positions_.contains(name);
    });
    return result;
  }

  Directive function_directive() {
    if (lexer_.at(".pragma")) return directive();
    Directive result{.name = std::string(lexer_.take().text.substr(1))};
    if (!lexer_.at(Kind::number)) return result;
    do {
      result.arguments.push_back(std::to_string(small_number("a count")));
    } while (lexer_.accept(","));
    return result;
  }

  std::vector<Statement> body() {
    lexer_.expect("{");
    source_ = {};
    registers_ = 0;
    statements_.clear();
    for (std::size_t depth = 0; depth > 0 || !lexer_.accept("}");) {
      if (lexer_.accept("{")) {
        if (++depth > limits::nesting) {
          lexer_.refuse(fmt::format("nested more than {} deep", limits::nesting));
        }
        statements_.emplace_back(Scope::open);
      } else if (lexer_.accept("}")) {
        --depth;
        statements_.emplace_back(Scope::close);
      } else if (lexer_.at(Kind::directive)) {
        body_directive();
      } else if (!lexer_.accept(";")) {
        instruction_or_label();
      }
    }
    return {std::make_move_iterator(statements_.begin()), std::make_move_iterator(statements_.end())};
  }

  void body_directive() {
    if (lexer_.accept(".loc")) return location();
    if (lexer_.accept(".file")) return file();
    if (lexer_.at(".pragma")) return statements_.push_back(directive());
    for (Variable& variable : declarations_.variables(declarations_.linkage())) {
      registers_ += std::max<std::uint32_t>(variable.register_count, 1);
      if (registers_ > limits::registers) {
        fail("line {}: a function may declare at most {} registers", variable.line, limits::registers);
      }
      statements_.emplace_back(std::move(variable));
    }
  }

  SourcePosition position() {
    return {small_number("a file number"), small_number("a line number"), small_number("a column")};
  }

  void location() {
    source_ = position();
    while (lexer_.accept(",")) {
      if (lexer_.accept("inlined_at")) {
        position();
        continue;
      }
      lexer_.expect("function_name");
      lexer_.take();
      if (lexer_.accept("+")) small_number("an offset");
    }
  }

  void instruction_or_label() {
    Instruction instruction{.line = lexer_.peek().line, .source = source_};
    if (lexer_.accept("@")) instruction.guard = Operand{.negated = lexer_.accept("!"), .name = name()};
    const std::string_view word = lexer_.expect(Kind::word, "an instruction");
    if (!instruction.guard && lexer_.accept(":")) {
      const bool names_directive =
          lexer_.at(".callprototype") || lexer_.at(".branchtargets") || lexer_.at(".calltargets");
      if (names_directive) return statements_.push_back(directive(std::string(word)));
      return statements_.push_back(Label{std::string(word)});
    }
    split_opcode(word, instruction);
    while (lexer_.at(Kind::directive)) instruction.modifiers.emplace_back(lexer_.take().text.substr(1));
    if (!lexer_.at(";")) {
      instruction.operands.reserve(3);
      do {
        instruction.operands.push_back(parse_operand(lexer_, instruction.opcode == "call"));
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    statements_.emplace_back(std::move(instruction));
  }

  static void split_opcode(std::string_view word, Instruction& instruction) {
    instruction.modifiers.reserve(std::count(word.begin(), word.end(), '.'));
    std::size_t dot = word.find('.');
    instruction.opcode = word.substr(0, dot);
    while (dot != std::string_view::npos) {
      word.remove_prefix(dot + 1);
      dot = word.find('.');
      instruction.modifiers.emplace_back(word.substr(0, dot));
    }
  }

  Lexer lexer_;
  VariableParser declarations_{lexer_};
  Bodies bodies_;
  Module module_;
  std::unordered_map<std::string, std::size_t> function_positions_, variable_positions_;
  // Of the function being read.
  std::vector<Statement> statements_;
  SourcePosition source_;
  std::uint64_t registers_ = 0;
};

}  // namespace

Module parse(std::string_view text, Bodies bodies) {
  if (text.size() > limits::text_bytes) {
    fail("line 1: PTX text may be at most {} MiB", limits::text_bytes >> 20);
  }
  return Parser(text, bodies).run();
}

std::vector<Statement> parse_statements(std::string_view text) {
  const std::string body = fmt::format("{{{}}}", text);
  return Parser(body, Bodies::keep).run_on_body();
}

}  // namespace ptxbind::ir

#include "ir/syntax/parse.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <unordered_map>

#include "base/fail.hpp"
#include "ir/syntax/array_elements.hpp"
#include "ir/syntax/lexer.hpp"
#include "ir/syntax/limits.hpp"
#include "ir/syntax/parse_constant.hpp"
#include "ir/syntax/parse_operand.hpp"
#include "ir/syntax/parse_variable.hpp"
#include "ir/syntax/scopes.hpp"

namespace ptxbind::ir {
namespace {

using TokenKind = Token::Kind;

std::string unquote(std::string_view quoted) {
  std::string text;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && quoted[i + 1] == '\\') ++i;
    text += quoted[i];
  }
  return text;
}

enum class Owner : std::uint8_t { kernel, function, either };

/// What may stand between a function's parameters and its body.
struct FunctionDirective {
  std::string_view name;
  Owner owner;
  std::size_t most_counts;
};

constexpr FunctionDirective function_directives[] = {{".maxntid", Owner::kernel, 3},
                                                     {".reqntid", Owner::kernel, 3},
                                                     {".minnctapersm", Owner::kernel, 1},
                                                     {".maxnctapersm", Owner::kernel, 1},
                                                     {".maxnreg", Owner::kernel, 1},
                                                     {".local_maxnreg", Owner::either, 1},
                                                     {".reqnctapercluster", Owner::kernel, 3},
                                                     {".maxclusterrank", Owner::kernel, 1},
                                                     {".explicitcluster", Owner::kernel, 0},
                                                     {".blocksareclusters", Owner::kernel, 0},
                                                     {".noreturn", Owner::function, 0},
                                                     {".abi_preserve", Owner::function, 1},
                                                     {".abi_preserve_control", Owner::function, 1}};

bool starts_declaration(const Lexer& lexer) {
  static constexpr std::string_view starts[] = {".visible", ".extern", ".weak",    ".common",
                                                ".entry",   ".func",   ".global",  ".const",
                                                ".shared",  ".file",   ".section", ".alias"};
  return std::ranges::find(starts, lexer.peek().text) != std::end(starts);
}

bool are_alike(const Variable& a, const Variable& b) { return a.space == b.space; }

bool are_alike(const Function& a, const Function& b) {
  return a.is_kernel == b.is_kernel &&
         std::ranges::equal(a.parameters, b.parameters, {}, &Variable::size, &Variable::size) &&
         std::ranges::equal(a.results, b.results, {}, &Variable::size, &Variable::size);
}

class Parser {
 public:
  Parser(std::string_view text, Bodies bodies) : lexer_(text), bodies_(bodies) {}

  Module run() {
    header();
    while (!lexer_.at(TokenKind::end)) top_level();
    return std::move(module_);
  }

  std::vector<Statement> run_on_body() { return body(); }

 private:
  int small_number(std::string_view description) {
    return static_cast<int>(parse_count(lexer_, description, INT_MAX));
  }

  std::string name() { return std::string(lexer_.expect(TokenKind::word, "a name")); }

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
    while (lexer_.accept(",") || lexer_.accept(".target")) target_option();
    // Without it, the assembler takes the host's width.
    if (lexer_.accept(".address_size")) module_.address_size = small_number("an address size");
  }

  void target_option() {
    std::string option = name();
    if (option.starts_with("sm_")) {
      module_.target = std::move(option);
    } else {
      module_.target_options.push_back(std::move(option));
    }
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
    Named& earlier = all[position->second];
    if (!are_alike(earlier, item))
      fail("line {}: '{}' was declared differently before", item.line, item.name);
    if (!is_definition(item)) return;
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
    module_.files.push_back({index, unquote(lexer_.expect(TokenKind::string, "a path"))});
    while (lexer_.accept(",")) lexer_.expect(TokenKind::number, "a time or a size");
  }

  void section() {
    const std::string title(lexer_.expect(TokenKind::directive, "a section's name"));
    module_.sections.push_back({title, std::string(lexer_.take_enclosed("{", "}"))});
  }

  // One that ends in a semicolon.
  Directive directive(std::string label = {}) {
    Directive result{.name = std::string(lexer_.take().text.substr(1)), .label = std::move(label)};
    if (result.name == "pragma" && !lexer_.at(TokenKind::string)) lexer_.refuse_token("a string");
    do {
      const Token first = lexer_.peek();
      do {
        if (lexer_.at(TokenKind::end) || lexer_.at("{") || lexer_.at("}")) lexer_.expect(";");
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
    result.name = lexer_.expect_identifier();
    result.parameters = declarations_.parameters();
    while (lexer_.at(TokenKind::directive) && !starts_declaration(lexer_))
      result.directives.push_back(function_directive(result));
    // Old compilers end a declaration with nothing.
    if (lexer_.accept(";") || starts_declaration(lexer_)) return result;
    result.is_defined = true;
    if (bodies_ == Bodies::skip) {
      lexer_.take_enclosed("{", "}");
      return result;
    }
    result.body = body();
    make_names_unique(result, [&](const std::string& name) {
      return name == result.name || function_positions_.contains(name) || variable_positions_.contains(name);
    });
    resolve_array_elements(result, module_, parse_statements);
    return result;
  }

  Directive function_directive(const Function& function) {
    if (lexer_.at(".pragma")) return directive();
    const auto* known = std::ranges::find(function_directives, lexer_.peek().text, &FunctionDirective::name);
    const bool is_known = known != std::end(function_directives);
    if (is_known ? known->owner == (function.is_kernel ? Owner::function : Owner::kernel)
                 : module_.version <= newest_known_version)
      lexer_.refuse_token("a body, or a directive that suits this function");
    Directive result{.name = std::string(lexer_.take().text.substr(1))};
    if (is_known ? known->most_counts == 0 : !lexer_.at(TokenKind::number)) return result;
    do {
      result.arguments.push_back(std::to_string(small_number("a count")));
    } while ((!is_known || result.arguments.size() < known->most_counts) && lexer_.accept(","));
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
      } else if (lexer_.at(TokenKind::directive)) {
        body_directive();
      } else {
        instruction_or_label();
      }
    }
    return {std::make_move_iterator(statements_.begin()), std::make_move_iterator(statements_.end())};
  }

  void body_directive() {
    if (lexer_.accept(".loc")) return location();
    if (lexer_.accept(".file")) return file();
    if (lexer_.accept(".target")) return target_option();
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
    const std::string_view word = lexer_.expect(TokenKind::word, "an instruction");
    if (!instruction.guard && lexer_.accept(":")) {
      const bool names_directive =
          lexer_.at(".callprototype") || lexer_.at(".branchtargets") || lexer_.at(".calltargets");
      if (names_directive) return statements_.push_back(directive(std::string(word)));
      return statements_.push_back(Label{std::string(word)});
    }
    split_opcode(word, instruction);
    while (lexer_.at(TokenKind::directive)) instruction.modifiers.emplace_back(lexer_.take().text.substr(1));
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

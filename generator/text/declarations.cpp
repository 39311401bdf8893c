#include "text/declarations.hpp"

#include <algorithm>
#include <charconv>

#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// The preprocessor turns `__device__` into `__attribute__((device))`.
bool is_cuda_attribute(const Token& previous, const Token& token) {
  constexpr std::string_view attributes[] = {"__global__", "__device__", "__constant__", "__managed__",
                                             "__shared__"};
  return std::ranges::any_of(attributes, [&](std::string_view word) {
    return token.text == word || (previous.text == "(" && token.text == word.substr(2, word.size() - 4));
  });
}

/// Reads declarations up to their `{` or `;`, and skips every body that is not a namespace's or a linkage's.
class Scanner {
 public:
  Scanner(std::string_view text, Outline& outline) : outline_(outline), counted_(text.data()) {}

  void take(const Token& token) {
    line_ += std::count(counted_, token.text.data(), '\n');
    counted_ = token.text.data();
    if (token.kind == Token::Kind::directive) return take_directive(trim(token.text));
    current_.has_device_code = current_.has_device_code || is_cuda_attribute(previous_, token);
    previous_ = token;
    if (body_depth_ > 0) {
      body_depth_ += static_cast<int>(token.text == "{") - static_cast<int>(token.text == "}");
      if (body_depth_ == 0) finish();
    } else if (token.text == ";") {
      finish();
    } else if (token.text == "{" && parentheses_ <= 0) {
      open();
    } else if (token.text == "}" && parentheses_ <= 0) {
      if (blocks_.size() > 1) blocks_.pop_back();
      current_ = {};
    } else {
      if (current_.head.empty()) {
        current_.file = file_;
        current_.first_line = line_;
      }
      parentheses_ += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
      current_.head.push_back(token);
    }
  }

 private:
  struct Block {
    std::string scope{};
    bool c_linkage = false;
  };

  void take_directive(std::string_view text) {
    if (text.starts_with("define")) {
      const std::vector<Token> words = tokenize(text);
      if (words.size() > 1) outline_.macros.insert(words[1].text);
    } else if (!text.empty() && is_digit(text.front()) && contains(text, "\"")) {
      std::from_chars(text.data(), text.data() + text.size(), line_);
      --line_;  // The number is that of the next line.
      file_ = text.substr(text.find('"'), text.rfind('"') - text.find('"') + 1);
    }
  }

  void finish() {
    current_.scope = blocks_.back().scope;
    current_.c_linkage = blocks_.back().c_linkage || current_.head_has("\"C\"");
    current_.last_line = line_;
    if (!current_.head.empty()) outline_.declarations.push_back(std::move(current_));
    current_ = {};
    parentheses_ = 0;
  }

  void open() {
    if (current_.head_has("namespace")) {
      open_namespace();
    } else if (!current_.head.empty() && current_.head.back().kind == Token::Kind::literal) {
      blocks_.push_back({blocks_.back().scope, current_.head.back().text == "\"C\""});
    } else {
      body_depth_ = 1;
      return;
    }
    current_ = {};
  }

  void open_namespace() {
    const std::vector<Token>& head = current_.head;
    Block block = blocks_.back();
    auto token = std::ranges::find(head, "namespace", &Token::text);
    bool is_inline = token != head.begin() && token[-1].text == "inline";
    int attribute_depth = 0;
    for (++token; token != head.end(); ++token) {
      if (token->text == "(" || token->text == "[") ++attribute_depth;
      if (token->text == ")" || token->text == "]") --attribute_depth;
      if (attribute_depth > 0 || token->kind != Token::Kind::word || token->text == "__attribute__") continue;
      if (token->text != "inline") {
        const std::string name = within(block.scope, token->text);
        if (is_inline) outline_.inline_namespaces.insert(name);
        if (!outline_.inline_namespaces.contains(name)) outline_.namespaces.insert(block.scope = name);
      }
      is_inline = token->text == "inline";
    }
    blocks_.push_back(block);
  }

  Outline& outline_;
  std::vector<Block> blocks_{1};
  Declaration current_;
  Token previous_{};
  int body_depth_ = 0;
  int parentheses_ = 0;
  const char* counted_;  ///< the place in the text that `line_` is for
  std::string_view file_;
  int line_ = 1;
};

}  // namespace

bool Declaration::head_has(std::string_view text) const {
  return std::ranges::find(head, text, &Token::text) != head.end();
}

Outline read_outline(std::string_view program_text) {
  Outline outline;
  Scanner scanner(program_text, outline);
  for (const Token& token : tokenize(program_text)) scanner.take(token);
  return outline;
}

std::string within(const std::string& scope, std::string_view name) {
  return (scope.empty() ? "" : scope + "::") + std::string(name);
}

}  // namespace ptxbind::generator

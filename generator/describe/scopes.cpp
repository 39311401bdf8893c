#include "describe/scopes.hpp"

#include <algorithm>

#include "describe/names.hpp"
#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {
namespace {

std::string within(const std::string& scope, std::string_view name) {
  return (scope.empty() ? "" : scope + "::") + std::string(name);
}

}  // namespace

/// Reads declarations up to their `{` or `;`, and skips every body that is not a namespace's or a linkage's.
class Scopes::Scanner {
 public:
  explicit Scanner(Scopes& scopes) : scopes_(scopes) {}

  void take(const Token& token) {
    if (token.kind == Token::Kind::directive) return;
    if (skipped_depth_ > 0) {
      skipped_depth_ += static_cast<int>(token.text == "{") - static_cast<int>(token.text == "}");
      return;
    }
    if (token.text == "{") {
      open();
    } else if (token.text == "}") {
      if (blocks_.size() > 1) blocks_.pop_back();
    } else if (token.text == ";") {
      note_names();
    } else {
      head_.push_back(token);
      return;
    }
    head_.clear();
  }

 private:
  struct Block {
    std::string scope{};
    bool c_linkage = false;
  };

  bool head_has(std::string_view text) const {
    return std::ranges::find(head_, text, &Token::text) != head_.end();
  }

  void open() {
    if (head_has("namespace")) {
      open_namespace();
    } else if (!head_.empty() && head_.back().kind == Token::Kind::literal) {
      blocks_.push_back({blocks_.back().scope, head_.back().text == "\"C\""});
    } else {
      note_names();
      skipped_depth_ = 1;
    }
  }

  void open_namespace() {
    Block block = blocks_.back();
    auto token = std::ranges::find(head_, "namespace", &Token::text);
    bool is_inline = token != head_.begin() && token[-1].text == "inline";
    int attribute_depth = 0;
    for (++token; token != head_.end(); ++token) {
      if (token->text == "(" || token->text == "[") ++attribute_depth;
      if (token->text == ")" || token->text == "]") --attribute_depth;
      if (attribute_depth > 0 || token->kind != Token::Kind::word || token->text == "__attribute__") continue;
      if (token->text != "inline") {
        const std::string name = within(block.scope, token->text);
        if (is_inline) scopes_.inline_namespaces_.insert(name);
        if (!scopes_.inline_namespaces_.contains(name)) scopes_.namespaces_.insert(block.scope = name);
      }
      is_inline = token->text == "inline";
    }
    blocks_.push_back(block);
  }

  /// Any word where a declarator may end counts. Only real names are ever looked up.
  void note_names() {
    const auto spaces = {"global", "device", "constant", "managed"};
    const auto declared_in = [&](const std::string& space) {
      return head_has(space) || head_has("__" + space + "__");
    };
    if (!(blocks_.back().c_linkage || head_has("\"C\"")) || std::ranges::none_of(spaces, declared_in)) return;
    int depth = 0;
    for (std::size_t i = 0; i < head_.size() && head_[i].text != "="; ++i) {
      const std::string_view word = head_[i].text;
      depth += static_cast<int>(word == "(") - static_cast<int>(word == ")");
      const bool ends = i + 1 == head_.size() || contains("([=,", head_[i + 1].text);
      if (depth == 0 && ends) scopes_.c_names_.emplace(word, within(blocks_.back().scope, word));
    }
  }

  Scopes& scopes_;
  std::vector<Block> blocks_{1};
  std::vector<Token> head_;
  int skipped_depth_ = 0;
};

Scopes::Scopes(std::string_view program_text) {
  Scanner scanner(*this);
  for (const Token& token : tokenize(program_text)) scanner.take(token);
}

std::vector<std::string> Scopes::split(std::string_view name) const {
  std::vector<std::string> parts;
  for (std::string& part : split_outside_brackets(name, "::")) {
    const bool is_inline = inline_namespaces_.contains(within(join(parts, "::"), part));
    if (!is_inline && !portable_name(part + "::").empty()) parts.push_back(std::move(part));
  }
  if (parts.empty()) parts.emplace_back(name);
  return parts;
}

std::string Scopes::qualify(const std::string& symbol) const {
  const auto found = c_names_.find(symbol);
  return found == c_names_.end() ? symbol : found->second;
}

}  // namespace ptxbind::generator

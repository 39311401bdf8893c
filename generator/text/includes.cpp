#include "text/includes.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "base/files.hpp"
#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {

namespace fs = std::filesystem;

namespace {

/// The `"name"` or `<name>` that starts the text, after any blanks and parenthesis.
std::optional<HeaderName> leading_name(std::string_view text, bool is_test) {
  const auto open = text.find_first_not_of(" \t(\\\n");
  if (open == std::string_view::npos || (text[open] != '"' && text[open] != '<')) return {};
  const auto close = text.find(text[open] == '"' ? '"' : '>', open + 1);
  if (close == std::string_view::npos) return {};
  return HeaderName{std::string(text.substr(open + 1, close - open - 1)), text[open] == '"', is_test};
}

std::string_view after_word(std::string_view text) {
  text = trim(text);
  return text.substr(std::ranges::find_if_not(text, is_word_character) - text.begin());
}

}  // namespace

HeaderNames header_names(std::string_view text) {
  HeaderNames names;
  const auto add = [&](std::string_view rest, bool is_test) {
    const auto name = leading_name(rest, is_test);
    if (name) names.named.push_back(*name);
    names.computes_name = names.computes_name || !name;
  };
  for (const Token& token : tokenize(text)) {
    if (token.kind != Token::Kind::directive) continue;
    const std::string_view line = trim(token.text);
    if (line.starts_with("include")) add(after_word(line), false);
    if (line.starts_with("define")) {
      if (const auto name = leading_name(after_word(after_word(line)), true))
        names.in_macros.push_back(*name);
    }
    constexpr std::string_view test = "__has_include";
    for (auto at = line.find(test); at != std::string_view::npos; at = line.find(test, at + 1)) {
      const std::string_view rest = trim(after_word(line.substr(at)));
      if (rest.starts_with('(')) add(rest, true);
    }
  }
  return names;
}

std::string definition_line(const std::string& definition) {
  const auto equals = definition.find('=');
  return fmt::format("#define {} {}\n\n", definition.substr(0, equals),
                     equals == std::string::npos ? "1" : definition.substr(equals + 1));
}

fs::path find_file(const fs::path& name, std::span<const fs::path> directories) {
  for (const fs::path& directory : directories) {
    std::error_code unreadable;
    if (fs::is_regular_file(directory / name, unreadable)) return directory / name;
  }
  return {};
}

std::vector<SourceText> read_with_includes(const fs::path& file, std::span<const fs::path> directories) {
  std::vector<SourceText> files;
  std::vector<fs::path> paths{file};
  std::map<fs::path, std::size_t> indices{{fs::weakly_canonical(file), 0}};
  while (files.size() < paths.size()) {
    SourceText source{paths[files.size()], normalize_text(read_file(paths[files.size()]))};
    const fs::path beside[] = {source.path.parent_path()};
    for (const auto& [kind, text] : tokenize(source.text)) {
      if (kind != Token::Kind::directive || !trim(text).starts_with("include")) continue;
      const auto open = text.find_first_of("\"<");
      const auto close = open == std::string_view::npos ? open : text.find_first_of("\">", open + 1);
      if (close == std::string_view::npos || trim(text.substr(0, open)) != "include") {
        source.computes_include = true;
        continue;
      }
      const std::string_view name = text.substr(open + 1, close - open - 1);
      fs::path header = text[open] == '"' ? find_file(name, beside) : fs::path();
      if (header.empty()) header = find_file(name, directories);
      if (header.empty()) continue;
      const auto [known, is_new] = indices.emplace(fs::canonical(header), paths.size());
      if (is_new) paths.push_back(header);
      source.includes.push_back({static_cast<std::size_t>(text.data() - source.text.data()) + open,
                                 name.size() + 2, known->second});
    }
    files.push_back(std::move(source));
  }
  return files;
}

}  // namespace ptxbind::generator

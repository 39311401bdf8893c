#include "dispatch/kernel_names.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/fail.hpp"

namespace ptxbind::detail {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_number(std::string_view word) { return std::isdigit(static_cast<unsigned char>(word.front())) != 0; }

std::string without_blanks(std::string_view name) {
  std::string compact(name);
  std::erase(compact, ' ');
  return compact;
}

/// Words and single characters, without blanks and ABI tags.
std::vector<std::string_view> words_of(std::string_view name) {
  std::vector<std::string_view> words;
  while (!name.empty()) {
    const bool is_tag = name.starts_with("[abi:");
    const std::size_t length =
        is_tag ? std::min(name.find(']'), name.size() - 1) + 1
               : std::max<std::size_t>(std::ranges::find_if_not(name, is_word_character) - name.begin(), 1);
    if (!is_tag && name.front() != ' ') words.push_back(name.substr(0, length));
    name.remove_prefix(length);
  }
  return words;
}

/// What a demangler's spelling and the source's have in common: `f<8ul, (char)1, float const*>` and
/// `f<8, 1, const float*>` are one.
std::string loose_spelling(std::string_view name) {
  static const std::map<std::string_view, std::string_view> aliases{
      {"size_t", "unsignedlong"},  {"ptrdiff_t", "long"},    {"int8_t", "signedchar"},
      {"uint8_t", "unsignedchar"}, {"int16_t", "short"},     {"uint16_t", "unsignedshort"},
      {"int32_t", "int"},          {"uint32_t", "unsigned"}, {"int64_t", "long"},
      {"uint64_t", "unsignedlong"}};
  std::string result;
  std::vector<std::size_t> starts{0};  // of the innermost item in each open bracket
  std::string_view previous;
  for (const std::string_view word : words_of(name)) {
    if ((is_number(word) || word == "-") && previous == ")")
      result.erase(std::min(result.rfind('('), result.size()));
    if (is_number(word)) {
      result += word.substr(0, word.find_first_of("ulUL"));
    } else if (aliases.contains(word)) {
      if (result.ends_with("std::")) result.erase(result.size() - 5);
      result += aliases.at(word);
    } else if (word == "const" && previous != "*") {
      result.insert(std::min(starts.back(), result.size()), word);
    } else if (word != "int" || (previous != "unsigned" && previous != "long" && previous != "short")) {
      result += word;
    }
    if (word == "<" || word == "(") starts.push_back(result.size());
    if (word == ",") starts.back() = result.size();
    if ((word == ">" || word == ")") && starts.size() > 1) starts.pop_back();
    previous = word;
  }
  return result;
}

/// The names that share the longest beginning with a misspelt one.
std::string nearest_names(const image::Table& table, std::string_view name) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string_view> names;
  for (const image::Kernel& kernel : table.kernels) names.push_back(kernel.name);
  std::ranges::stable_sort(names, std::greater{}, [&](std::string_view known) {
    return std::ranges::mismatch(known, name).in1 - known.begin();
  });
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), most_shown); ++i)
    list += fmt::format("{}{}", i == 0 ? "" : ", ", names[i]);
  return names.size() > most_shown ? fmt::format("{} and {} more", list, names.size() - most_shown) : list;
}

}  // namespace

std::vector<std::size_t> KernelNames::find_all(std::string_view name) {
  std::call_once(is_built_, [this] {
    for (std::size_t i = 0; i < table_.kernels.size(); ++i) {
      const image::Kernel& kernel = table_.kernels[i];
      std::set<std::string> names(kernel.symbols.begin(), kernel.symbols.end());
      names.insert({without_blanks(kernel.name), without_blanks(image::signature_of(kernel))});
      names.erase("");
      for (const std::string& known : names) kernels_.emplace(known, i);
      const std::string signature = image::signature_of(kernel);
      names = {loose_spelling(kernel.name), loose_spelling(signature)};
      if (!kernel.alias.empty())
        names.insert({loose_spelling(kernel.alias),
                      loose_spelling(kernel.alias + signature.substr(kernel.name.size()))});
      for (const std::string& known : names) loosely_.emplace(known, i);
    }
  });
  std::vector<std::size_t> found;
  for (auto [entry, end] = kernels_.equal_range(without_blanks(name)); entry != end; ++entry)
    found.push_back(entry->second);
  if (!found.empty()) return found;
  for (auto [entry, end] = loosely_.equal_range(loose_spelling(name)); entry != end; ++entry)
    found.push_back(entry->second);
  return found;
}

std::size_t KernelNames::find(std::string_view name) {
  const std::vector<std::size_t> found = find_all(name);
  if (found.size() == 1) return found.front();
  if (found.empty())
    fail("module {} has no kernel {}. It has: {}", table_.name, name, nearest_names(table_, name));
  std::string overloads;
  for (const std::size_t index : found) overloads += "\n  " + image::signature_of(table_.kernels[index]);
  fail("{} is overloaded in module {}. Name one of:{}", name, table_.name, overloads);
}

}  // namespace ptxbind::detail

#include "text/includes.hpp"

#include <set>

#include "base/files.hpp"
#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {

namespace fs = std::filesystem;

fs::path find_header(const fs::path& name, std::span<const fs::path> directories) {
  for (const fs::path& directory : directories) {
    std::error_code unreadable;
    if (fs::is_regular_file(directory / name, unreadable)) return directory / name;
  }
  return {};
}

std::vector<SourceText> read_with_includes(const fs::path& file, std::span<const fs::path> directories) {
  std::vector<SourceText> files;
  std::vector<fs::path> paths{file};
  std::set<fs::path> seen{fs::weakly_canonical(file)};
  while (files.size() < paths.size()) {
    SourceText source{paths[files.size()], normalize_text(read_file(paths[files.size()]))};
    const fs::path beside[] = {source.path.parent_path()};
    for (const Token& token : tokenize(source.text)) {
      if (token.kind != Token::Kind::directive || !trim(token.text).starts_with("include")) continue;
      const auto open = token.text.find_first_of("\"<");
      if (open == std::string_view::npos) {
        source.computes_include = true;
        continue;
      }
      const auto name = token.text.substr(open + 1, token.text.find_first_of("\">", open + 1) - open - 1);
      fs::path header = token.text[open] == '"' ? find_header(name, beside) : fs::path();
      if (header.empty()) header = find_header(name, directories);
      if (!header.empty() && seen.insert(fs::canonical(header)).second) paths.push_back(header);
    }
    files.push_back(std::move(source));
  }
  return files;
}

}  // namespace ptxbind::generator

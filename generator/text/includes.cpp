#include "text/includes.hpp"

#include <map>

#include "base/files.hpp"
#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {

namespace fs = std::filesystem;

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

#include "emit/host_headers.hpp"

#include "base/fail.hpp"
#include "text/includes.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {

HostHeaders read_host_headers(const Source& source, const Options& options) {
  std::vector<std::filesystem::path> directories = options.search_path();
  for (const FirstHeader& header : options.first_headers) {
    if (header.directory) directories.push_back(options.include_directories[*header.directory].path);
  }
  directories.insert(directories.begin(), source.path.parent_path());
  directories.emplace_back(".");

  HostHeaders headers;
  for (const std::string& given : options.host_includes) {
    const bool angled = given.starts_with('<') && given.ends_with('>');
    const std::string name = angled ? given.substr(1, given.size() - 2) : given;
    if (name.find_first_of("\"<>\\\r\n") != std::string::npos)
      fail("--host-include {}: #include cannot name that", given);
    const std::filesystem::path path = find_file(name, directories);
    if (path.empty())
      fail("--host-include {}: it is not beside {}, under any -I or here", given, source.path.string());
    headers.includes.push_back(angled ? given : '"' + name + '"');
    for (const SourceText& file : read_with_includes(path, directories)) {
      headers.files.push_back(file.path);
      std::string previous;
      for (const Token& token : tokenize(file.text)) {
        if (token.kind == Token::Kind::word) headers.words.emplace(token.text);
        if (previous == "struct" || previous == "union" || previous == "enum")
          headers.tags.insert(previous + ' ' + std::string(token.text));
        previous = token.text;
      }
    }
  }
  return headers;
}

}  // namespace ptxbind::generator

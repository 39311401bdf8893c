#include "output/searches.hpp"

#include "base/files.hpp"
#include "output/stamp.hpp"
#include "text/includes.hpp"

namespace ptxbind::generator {

namespace fs = std::filesystem;

std::vector<std::string> Searches::candidates(const Search& search) const {
  std::vector<std::string> files;
  if (!search.beside.empty()) files.push_back(search.beside + '/' + search.name);
  for (const std::string& directory : directories) files.push_back(directory + '/' + search.name);
  return files;
}

std::string Searches::first_found(const Search& search, const PathMap& paths) const {
  for (const std::string& file : candidates(search)) {
    std::error_code unreadable;
    if (fs::is_regular_file(paths.to_user(file), unreadable)) return file;
  }
  return {};
}

Searches find_searches(const std::set<std::string>& files, std::vector<std::string> directories,
                       const Source& source, const Options& options) {
  const PathMap paths(source, options);
  Searches searches{std::move(directories)};
  // The header that we are about to write is no input, though host code in the source may name it.
  const fs::path own_header = OutputPaths(source, options).header.filename();
  const auto add = [&](const std::string& file, const HeaderName& header) {
    if (header.name.starts_with('/') || fs::path(header.name).filename() == own_header) return;
    Search search{header.is_quoted ? fs::path(file).parent_path() : "", header.name, "", header.is_test};
    search.found = searches.first_found(search, paths);
    const std::vector<std::string> candidates = searches.candidates(search);
    // A file that was read has its digest,
    // and one that an #include would find but was not read plays no part.
    const bool is_covered = !search.found.empty() &&
                            (files.contains(search.found) ? search.found == candidates[0] : !header.is_test);
    if (!candidates.empty() && !is_covered) searches.all.insert(std::move(search));
  };

  std::string definitions;
  for (const std::string& definition : options.definitions) definitions += definition_line(definition);
  std::vector<HeaderName> macros = header_names(definitions).in_macros;
  std::vector<std::string> computing;
  for (const std::string& file : files) {
    if (paths.to_user(file) == file) continue;
    const HeaderNames names = header_names(normalize_text(read_file(paths.to_user(file))));
    for (const HeaderName& header : names.named) add(file, header);
    macros.insert(macros.end(), names.in_macros.begin(), names.in_macros.end());
    if (names.computes_name) computing.push_back(file);
  }
  for (const std::string& file : computing) {
    for (const HeaderName& header : macros) add(file, header);
  }
  for (const FirstHeader& header : options.first_headers) {
    if (!header.directory) add({}, {header.name});
  }
  return searches;
}

}  // namespace ptxbind::generator

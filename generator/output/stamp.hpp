// What a generated source says of its own making. It holds no path of any machine, so --check works on any.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "emit/cpp.hpp"
#include "options.hpp"
#include "output/searches.hpp"
#include "source.hpp"

namespace ptxbind::generator {

struct OutputPaths {
  OutputPaths(const Source& source, const Options& options);

  std::filesystem::path header;  ///< for Go, the source again
  std::filesystem::path source;
};

/// The first lines of a Go file, in the words that Go's tools look for.
std::string go_banner(std::string_view origin);

/// Whether the text begins as generated files do.
bool is_generated(std::string_view text);

/// Changes with every option that shapes the output.
std::string settings_digest(const Source& source, const Options& options, const HostHeaders& host);

/// Adds the opening comments, and the stamp at the end of the source. `files` are as the compiler named them.
CppText stamped(const CppText& text, const Source& source, const Options& options, const HostHeaders& host,
                const std::set<std::string>& files, const Searches& searches);

/// Why the output on disk is not what these inputs gave; empty if it is. Needs no toolkit.
std::string staleness(const Source& source, const Options& options, const HostHeaders& host);

}  // namespace ptxbind::generator

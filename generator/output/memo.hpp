// What this machine remembers of an output, so that a rerun can skip it. Unlike the stamp it covers the
// toolkit and system headers. It lies in the user's cache directory, and losing it costs only time.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "options.hpp"
#include "report.hpp"
#include "source.hpp"

namespace ptxbind::generator {

struct Memo {
  std::filesystem::path source{};
  std::vector<std::string> dependencies{};  ///< absolute
  std::vector<std::string> candidates{};    ///< headers that were looked for, and may be missing
  std::vector<std::string> watched{};       ///< for the depfile: what changes if a `__has_include` would
  std::string state{};                      ///< of those files, the outputs, the tools and the options
  ModuleReport report{};
};

class Memos {
 public:
  explicit Memos(const Options& options);

  std::optional<Memo> recall(const Source& source) const;
  void remember(const Source& source, const Memo& memo) const;

  /// What Memo::state should be now. Files are looked at once: use a new object after writing any.
  std::string state_of(const Source& source, const std::string& settings, const Memo& memo);

 private:
  std::filesystem::path place_of(const Source& source) const;
  std::uint64_t state_of_file(const std::string& path);
  std::uint64_t state_of_toolkits();

  const Options& options_;
  std::filesystem::path directory_;
  std::unordered_map<std::string, std::uint64_t> files_;
  std::optional<std::uint64_t> toolkits_;
};

/// Whether the file has been written since then, or is gone.
bool written_since(const std::string& path, std::filesystem::file_time_type time);

}  // namespace ptxbind::generator

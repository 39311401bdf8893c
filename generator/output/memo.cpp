#include "output/memo.hpp"

#include <sys/stat.h>

#include <cstdlib>

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "compile/toolkit.hpp"
#include "output/files.hpp"
#include "output/stamp.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::uint64_t combine(std::uint64_t hash, std::uint64_t more) {
  return stable_hash({reinterpret_cast<const char*>(&more), sizeof more}, hash);
}

/// One string is read much faster than hundreds.
std::string pack(const std::vector<std::string>& paths) { return join(paths, std::string(1, '\0')); }

std::vector<std::string> unpack(const std::string& packed) {
  if (packed.empty()) return {};
  const std::vector<std::string_view> paths = split(packed, '\0');
  return {paths.begin(), paths.end()};
}

/// The names by which an #include in the toolkit's or the system's headers may have found the file.
std::vector<std::string> include_names(const std::string& file) {
  constexpr std::string_view root = "/include/";
  const std::size_t start = contains(file, root) ? file.rfind(root) + root.size() - 1 : file.rfind('/');
  std::vector<std::string> names;
  for (std::size_t at = start; at != std::string::npos; at = file.find('/', at + 1))
    names.push_back(file.substr(at + 1));
  return names;
}

}  // namespace

bool written_since(const std::string& path, fs::file_time_type time) {
  std::error_code error;
  const auto written = fs::last_write_time(path, error);
  return error || (written >= time && written <= fs::file_time_type::clock::now());
}

Memos::Memos(const Options& options) : options_(options) {
  if (const std::string cache = variable("XDG_CACHE_HOME"); !cache.empty()) {
    directory_ = fs::path(cache) / "ptxbind";
  } else if (const std::string home = variable("HOME"); !home.empty()) {
    directory_ = fs::path(home) / ".cache/ptxbind";
  }
}

fs::path Memos::place_of(const Source& source) const {
  return directory_ /
         fmt::format("{:016x}", stable_hash(absolute(OutputPaths(source, options_).source).string()));
}

std::optional<Memo> Memos::recall(const Source& source) const {
  if (directory_.empty()) return {};
  try {
    const json list = json::from_cbor(read_file(place_of(source)));
    return Memo{list.at(0).get<std::string>(),
                unpack(list.at(1)),
                unpack(list.at(6)),
                unpack(list.at(7)),
                list.at(2),
                {.kernels = list.at(3), .coverage = list.at(4), .warnings = list.at(5)}};
  } catch (const std::exception&) {
    return {};
  }
}

void Memos::remember(const Source& source, const Memo& memo) const {
  if (directory_.empty()) return;
  std::string bytes;
  json::to_cbor(
      json::array({memo.source.string(), pack(memo.dependencies), memo.state, memo.report.kernels,
                   memo.report.coverage, memo.report.warnings, pack(memo.candidates), pack(memo.watched)}),
      bytes);
  try {
    write_changed({{place_of(source), bytes}});
  } catch (const std::exception&) {
    // A home that cannot be written is no reason to fail.
  }
}

std::uint64_t Memos::state_of_file(const std::string& path) {
  const auto [known, is_new] = files_.try_emplace(path, 0);
  struct stat status {};
  if (is_new && stat(path.c_str(), &status) == 0) {
    // The change time moves even where a tool restores the modification time.
    for (const std::uint64_t field :
         {std::uint64_t{status.st_ino}, static_cast<std::uint64_t>(status.st_size),
          static_cast<std::uint64_t>(status.st_ctim.tv_sec),
          static_cast<std::uint64_t>(status.st_ctim.tv_nsec)}) {
      known->second = combine(known->second + 1, field);
    }
  }
  return known->second;
}

std::uint64_t Memos::state_of_toolkits() {
  if (toolkits_) return *toolkits_;
  std::uint64_t hash = state_of_file(find_program(options_.host_compiler));
  for (const fs::path& nvcc : find_nvccs(options_.nvccs)) hash = combine(hash, state_of_file(nvcc));
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    hash = stable_hash(variable(name) + '\n', hash);
  }
  return toolkits_.emplace(hash);
}

std::string Memos::state_of(const Source& source, const std::string& settings, const Memo& memo) {
  const OutputPaths outputs(source, options_);
  std::uint64_t hash = stable_hash(source.text, stable_hash(settings));
  for (const fs::path& file : {fs::path("/proc/self/exe"), outputs.header, outputs.source})
    hash = combine(hash, state_of_file(file));
  if (source.kind == Source::Kind::cuda || !options_.cubins.empty())
    hash = combine(hash, state_of_toolkits());

  hash = stable_hash(absolute(source.path).string(), hash);
  for (const IncludeDirectory& directory : options_.include_directories)
    hash = stable_hash((fs::current_path() / directory.path).string(), hash);
  for (const fs::path& file : options_.options_files) hash = stable_hash(absolute(file).string(), hash);
  for (const std::string& file : memo.candidates) hash = combine(hash, state_of_file(file));

  std::vector<std::string> directories;
  for (const fs::path& directory : options_.search_path())
    directories.push_back(fs::current_path() / directory / "");
  for (const std::string& file : memo.dependencies) {
    hash = combine(hash, state_of_file(file));
    if (directories.empty()) continue;
    // A new header earlier in the search would be read in this one's place.
    for (const std::string& name : include_names(file)) {
      for (const std::string& directory : directories) hash = combine(hash, state_of_file(directory + name));
    }
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace ptxbind::generator

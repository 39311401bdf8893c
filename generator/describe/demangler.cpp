#include "describe/demangler.hpp"

#include <cxxabi.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/scope_exit.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::size_t longest_text = 64 << 10;

std::string demangle_here(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text && std::strlen(text.get()) <= longest_text ? text.get() : "";
}

/// The library's demangler cannot be told when to stop, so it runs in a process with a limit on CPU time. The
/// longest text that we take needs about a millisecond.
std::string demangle_in_child(const std::string& symbol) {
  void* shared = mmap(nullptr, longest_text + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) fail("cannot demangle a name: {}", std::strerror(errno));
  const ScopeExit unmap([&] { munmap(shared, longest_text + 1); });
  const pid_t child = fork();
  if (child < 0) fail("cannot demangle a name: {}", std::strerror(errno));
  if (child == 0) {
    std::signal(SIGVTALRM, SIG_DFL);
    const itimerval limit{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = 50'000}};
    setitimer(ITIMER_VIRTUAL, &limit, nullptr);
    demangle_here(symbol).copy(static_cast<char*>(shared), longest_text);
    _exit(0);
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status == 0 ? static_cast<const char*>(shared) : "";
}

/// Each reference to an earlier part (`S0_`, `T_`) can double the text.
bool may_explode(std::string_view symbol) {
  int references = 0;
  for (std::size_t at = 0; at < symbol.size(); ++at) {
    const auto end = symbol.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at);
    if (end != std::string_view::npos && symbol[end] == '_' &&
        symbol.substr(at, end - at).find_first_of("ST") != std::string_view::npos)
      ++references;
    at = std::min(end, symbol.size());
  }
  return references > 12;
}

}  // namespace

std::string demangle_text(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return {};
  if (!may_explode(symbol)) return demangle_here(symbol);
  static std::mutex mutex;
  static std::unordered_map<std::string, std::string> known;
  const std::lock_guard lock(mutex);
  const auto found = known.find(symbol);
  return found != known.end() ? found->second : known[symbol] = demangle_in_child(symbol);
}

}  // namespace ptxbind::generator

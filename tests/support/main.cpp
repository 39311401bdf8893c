// Every test program's main. It prints one "result:" line for each test case, which tools/dev counts.
#define CATCH_CONFIG_RUNNER
#include "support/test.hpp"

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "base/process.hpp"

namespace ptxbind::test {
namespace {

constexpr const char* child_variable = "PTXBIND_TEST_CHILD";
std::string current_test;
std::string skip_reason;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

struct ResultLines : Listener {
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    current_test = info.name;
    skip_reason.clear();
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    if (!variable(child_variable).empty()) return;
    const char* result = stats.totals.assertions.failed > 0 ? "failed"
                         : skip_reason.empty()              ? "passed"
                                                            : "skipped";
    std::cout << "result: " << result << ": " << current_test << skip_reason << std::endl;
  }
};

CATCH_REGISTER_LISTENER(ResultLines)

/// A Catch2 filter that matches this name only.
std::string filter_for(const std::string& name) {
  std::string filter;
  for (const char c : name) {
    if (std::string_view(",[]\\\"~").find(c) != std::string_view::npos) filter += '\\';
    filter += c;
  }
  return filter;
}

}  // namespace

void mark_skipped(const std::string& reason) { skip_reason = " (" + reason + ")"; }

std::string source_path(const std::string& relative) {
  return variable("PTXBIND_TEST_SOURCE") + "/" + relative;
}

std::string build_path(const std::string& relative) {
  return variable("PTXBIND_TEST_BUILD") + "/" + relative;
}

std::string shared_path(const std::string& relative) {
  const std::string root = variable("PTXBIND_TEST_SHARED");
  const std::string path = (root.empty() ? source_path("../shared") : root) + "/" + relative;
  return std::filesystem::exists(path) ? path : "";
}

std::string nvcc_path() { return variable("PTXBIND_TEST_NVCC"); }

bool on_real_gpu() { return !variable("PTXBIND_DRIVER").starts_with("sim"); }

bool in_child(const std::vector<std::string>& environment) {
  std::string key = "child";
  for (const std::string& setting : environment) key += " " + setting;
  if (const std::string running = variable(child_variable); !running.empty()) return running == key;

  std::vector<std::string> settings = environment;
  settings.push_back(std::string(child_variable) + "=" + key);
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), filter_for(current_test)};
  if (const std::string emulator = variable("MESON_EXE_WRAPPER"); !emulator.empty())
    command.insert(command.begin(), emulator);
  const Outcome child = run(command, settings);
  INFO(key << "\n" << child.output);
  CHECK(child.exit_code == 0);
  CHECK_THAT(child.output, mentions("All tests passed"));
  return false;
}

}  // namespace ptxbind::test

int main(int argc, char** argv) {
  setenv("PTXBIND_DRIVER", "sim", /*overwrite=*/0);
  return Catch::Session().run(argc, argv);
}

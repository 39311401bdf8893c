// Kernel times as a table or a Perfetto trace.
#pragma once

#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ptxbind/diagnose.hpp>

#include "base/exit_message.hpp"

namespace ptxbind::detail {

class TimeLog {
 public:
  struct Span {
    std::size_t kernel;
    int device;
    int stream;
    double start_ms;
    float duration_ms;
  };

  /// `destination` is a path that ends in `.json` for a trace; anything else means a table on standard error.
  explicit TimeLog(std::string_view destination);

  /// Gives the kernel's number for Span.
  std::size_t count_launch(const std::string& kernel);
  void add(const Span& span);

  /// The slowest first.
  std::vector<KernelTime> totals() const;

  /// Brings the trace, or the table that is printed after exit, up to date.
  void save() noexcept;

  /// At exit.
  void report() noexcept;

  /// Leaves the table to a process that outlives this one.
  void report_after_exit();

 private:
  std::string table() const;
  void extend_trace();

  std::string trace_path_;
  std::map<std::string, std::size_t> numbers_;
  std::vector<KernelTime> totals_;
  std::vector<Span> unsaved_;
  std::size_t traced_ = 0;
  std::ofstream trace_;
  std::optional<ExitMessage> after_exit_;
  bool has_changed_ = false;
  bool has_failed_ = false;
};

}  // namespace ptxbind::detail

// Kernel times as a table or a Perfetto trace.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <ptxbind/diagnose.hpp>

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
  void report() const noexcept;

 private:
  std::string table() const;
  std::string trace() const;

  std::string trace_path_;
  std::map<std::string, std::size_t> numbers_;
  std::vector<KernelTime> totals_;
  std::vector<Span> spans_;
};

}  // namespace ptxbind::detail

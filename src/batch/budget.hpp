#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

namespace ptxbind::detail {

/// The time that a batch may take from the program to look for faster schedules: a small share of the time
/// that has passed since it began to.
class Budget {
 public:
  using Clock = std::chrono::steady_clock;
  using Duration = std::chrono::duration<double, std::micro>;

  void begin() {
    refill();
    if (!began_at_) began_at_ = refilled_at_;
  }

  /// The compiler's start holds the caller up for some hundreds of microseconds, through the driver's locks
  /// and the process's. A program that ends sooner than this would never have a kernel from it.
  Clock::time_point time_to_compile() const { return began_at_.value_or(Clock::time_point()) + first_pause; }

  /// What costs more than can be saved up is allowed once the savings are full.
  bool allows(Duration cost) {
    refill();
    return is_lifted_ || savings_ >= std::min(cost, most_savings);
  }

  /// A gain is a negative cost.
  void spend(Duration cost) { savings_ -= cost; }

  /// For a program that would rather wait.
  void lift() { is_lifted_ = true; }

 private:
  static constexpr double share = 0.03;
  static constexpr std::chrono::milliseconds first_pause{10};
  static constexpr Duration most_savings = std::chrono::milliseconds(30);

  void refill() {
    const Clock::time_point now = Clock::now();
    savings_ = std::min(savings_ + share * Duration(now - refilled_at_.value_or(now)), most_savings);
    refilled_at_ = now;
  }

  Duration savings_{};
  std::optional<Clock::time_point> began_at_;
  std::optional<Clock::time_point> refilled_at_;
  bool is_lifted_ = false;
};

}  // namespace ptxbind::detail

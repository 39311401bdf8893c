// Each example writes its step once, and runs it on a stream and on a batch.
#pragma once

#include <chrono>
#include <initializer_list>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>

#include <ptxbind/ptxbind.hpp>

/// Takes a batch's place, and does everything at once.
struct Plain {
  using Buffers = std::initializer_list<ptxbind::BufferUse>;

  void call(const auto& function) const { function(stream.native()); }
  void call(std::string_view, Buffers, Buffers, std::initializer_list<std::string_view>,
            const auto& function) const {
    call(function);
  }
  void forget(std::string_view) const {}
  void submit() const {}
  void wait_for_compiler() const {}
  operator ptxbind::Queue() const { return stream; }

  ptxbind::Stream stream;
};

inline void require(bool condition, const std::string& problem) {
  if (!condition) throw std::runtime_error(problem);
}

/// All three libraries give zero for success.
inline void check(int status, const char* function) {
  if (status != 0) throw std::runtime_error(function + (" failed with status " + std::to_string(status)));
}

constexpr int steps_a_run = 2000;

/// Submits `step` many times, and prints its time over the second half.
void run(std::string_view name, auto& to, const auto& step) {
  const auto take = [&](int steps) {
    for (int i = 0; i < steps; ++i) {
      step();
      to.submit();
    }
    ptxbind::synchronize();
  };
  for (int turn = 0; turn < 10; ++turn) {
    take(steps_a_run / 20);
    to.wait_for_compiler();
  }
  const auto start = std::chrono::steady_clock::now();
  take(steps_a_run / 2);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  std::cout << name << (std::is_same_v<decltype(to), Plain&> ? ", plain: " : ", batch: ")
            << 2 * taken.count() / steps_a_run << " us a step\n";
}

/// A main function. `example` takes a Plain and then a Batch, and must give equal results.
int compare(const auto& example) try {
  Plain plain;
  ptxbind::Batch batch(plain.stream);  // CUDA cannot capture the default stream.
  const auto expected = example(plain);
  require(example(batch) == expected, "the batch's results differ");
  std::cout << batch.explain() << "both gave the same bits\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

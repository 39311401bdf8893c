#pragma once

#include <initializer_list>
#include <random>

namespace ptxbind::test {

/// What the makers of random kernels start from.
class Chooser {
 protected:
  explicit Chooser(unsigned seed) : random_(seed) {}

  unsigned below(unsigned count) { return random_() % count; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937 random_;
};

}  // namespace ptxbind::test

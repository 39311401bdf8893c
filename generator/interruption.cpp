#include "interruption.hpp"

#include <atomic>
#include <csignal>

#include "base/fail.hpp"

namespace ptxbind::generator {
namespace {

constexpr int signals[] = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> received{0};

void note(int signal) { received = signal; }

/// A signal that the process was told to ignore, as by nohup, stays ignored.
void handle_with(void (*handler)(int)) {
  for (const int signal : signals) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

DeferredSignals::DeferredSignals() { handle_with(note); }

DeferredSignals::~DeferredSignals() {
  handle_with(SIG_DFL);
  if (received != 0) std::raise(received);
}

void check_interruption() {
  if (received != 0) fail("interrupted");
}

}  // namespace ptxbind::generator

// Ctrl-C and its like end a run as an error does, so that it leaves no files behind.
#pragma once

namespace ptxbind::generator {

/// While it lives, signals that would end the process are only noted. Its end delivers the one that came.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();
};

/// Throws once such a signal has come.
void check_interruption();

}  // namespace ptxbind::generator

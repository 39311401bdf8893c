#include "capi/status.hpp"

#include <cstdio>
#include <new>

#include <ptxbind/error.hpp>

namespace ptxbind::capi {
namespace {

// A plain array: noting a failure needs no memory, and works in exit handlers, after thread-locals are gone.
thread_local char last_text[4096];
thread_local int last_driver_status;
thread_local std::uint64_t failures;

ptxbind_status note(ptxbind_status status, const char* text, int driver_status = 0) {
  std::snprintf(last_text, sizeof last_text, "%s", text);
  last_driver_status = driver_status;
  ++failures;
  return status;
}

ptxbind_status status_of(const Error& error) {
  switch (error.kind()) {
    case Error::Kind::refused:
      return PTXBIND_REFUSED;
    case Error::Kind::out_of_memory:
      return PTXBIND_OUT_OF_MEMORY;
    case Error::Kind::unavailable:
      return PTXBIND_UNAVAILABLE;
    case Error::Kind::driver:
      break;
  }
  return PTXBIND_DRIVER_ERROR;
}

}  // namespace

std::uint64_t failure_count() { return failures; }

ptxbind_status note_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return note(status_of(error), error.what(), error.status());
  } catch (const std::bad_alloc&) {
    return note(PTXBIND_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return note(PTXBIND_REFUSED, error.what());
  } catch (...) {
    return note(PTXBIND_REFUSED, "a callback threw an exception");
  }
}

}  // namespace ptxbind::capi

const char* ptxbind_last_error() { return ptxbind::capi::last_text; }

int ptxbind_last_driver_status() { return ptxbind::capi::last_driver_status; }

void ptxbind_set_error(const char* cause) {
  if (cause == ptxbind::capi::last_text) {
    ++ptxbind::capi::failures;
  } else if (cause != nullptr) {
    ptxbind::capi::note(PTXBIND_REFUSED, cause);
  }
}

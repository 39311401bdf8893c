#include "compile/workers.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/fail.hpp"

namespace ptxbind::generator {
namespace {

// Each of these returns false once the other end is gone.

template <class Byte, class Transfer>
bool transfer_all(int socket, Byte* bytes, std::size_t size, const Transfer& transfer) {
  while (size > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(transfer(socket, bytes, size, MSG_NOSIGNAL));
    if (count <= 0) return false;
    bytes += count;
    size -= count;
  }
  return true;
}

bool send_size(int socket, std::size_t size) {
  return transfer_all(socket, reinterpret_cast<const char*>(&size), sizeof size, send);
}

template <class Container>
bool receive_size(int socket, Container& container) {
  std::size_t size = 0;
  if (!transfer_all(socket, reinterpret_cast<char*>(&size), sizeof size, recv)) return false;
  container.resize(size);
  return true;
}

bool send_message(int socket, const Workers::Message& message) {
  return send_size(socket, message.size()) && std::ranges::all_of(message, [&](const std::string& part) {
           return send_size(socket, part.size()) && transfer_all(socket, part.data(), part.size(), send);
         });
}

bool receive_message(int socket, Workers::Message& message) {
  return receive_size(socket, message) && std::ranges::all_of(message, [&](std::string& part) {
           return receive_size(socket, part) && transfer_all(socket, part.data(), part.size(), recv);
         });
}

/// Never unwinds into the parent's frames, whose destructors would remove the parent's files.
[[noreturn]] void serve(int socket, const Workers::Service& service) noexcept {
  std::signal(SIGINT, SIG_DFL);  // The parent only notes it, and would wait for the compilation to end.
  for (Workers::Message request;
       receive_message(socket, request) && send_message(socket, service(request));) {
  }
  _exit(0);
}

}  // namespace

Workers::Process::Process(const Service& service) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    fail("cannot start a worker: {}", std::strerror(errno));
  id_ = fork();
  const int error = errno;
  close(ends[id_ == 0 ? 0 : 1]);
  if (id_ == 0) serve(ends[1], service);
  socket_ = ends[0];
  if (id_ < 0) {
    close(socket_);
    fail("cannot start a worker: {}", std::strerror(error));
  }
}

Workers::Process::~Process() {
  shutdown(socket_, SHUT_RDWR);  // closing would not do: later workers hold copies
  close(socket_);
  TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
}

Workers::Workers(std::size_t count, const Service& service) {
  while (processes_.size() < count) idle_.push_back(processes_.emplace_back(service).socket());
}

Workers::Message Workers::call(const Message& request) {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [this] { return !idle_.empty(); });
  const int socket = idle_.back();
  idle_.pop_back();
  lock.unlock();

  Message reply;
  const bool answered = send_message(socket, request) && receive_message(socket, reply);

  lock.lock();
  idle_.push_back(socket);
  freed_.notify_one();
  if (!answered) fail("the compiler crashed or was killed");
  return reply;
}

}  // namespace ptxbind::generator

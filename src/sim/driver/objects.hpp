// What the driver's handles stand for.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "sim/driver/work.hpp"
#include "sim/isa/loaded_module.hpp"
#include "sim/machine/heap.hpp"

namespace ptxbind::sim {

struct Context;
struct Stream;

/// The point in a stream after its first `position` tasks.
struct Marker {
  std::shared_ptr<Stream> stream;
  std::uint64_t position = 0;
};

struct Task {
  SharedWork work;  ///< null for a bare wait
  std::vector<Marker> after;
  std::shared_ptr<EarlyStart> early_start{};
};

struct Capture {
  cuda::Graph graph = nullptr;  ///< gets the nodes when the capture ends
  bool owns_graph = true;
  std::size_t earlier_nodes = 0;  ///< that the graph had before the capture
  std::vector<cuda::GraphNode> reported_tail{};
  Dag dag{};
  const Stream* origin = nullptr;
  std::thread::id thread{};
  int mode = 0;
  bool is_invalidated = false;
  std::vector<std::shared_ptr<Stream>> streams{};
};

struct Stream : std::enable_shared_from_this<Stream> {
  Stream(Context& owner, bool blocking) : context(&owner), is_blocking(blocking) {}

  Marker end() { return {shared_from_this(), completed + queue.size()}; }

  Context* context;
  bool is_blocking;  ///< ordered with the legacy stream
  std::deque<Task> queue;
  std::uint64_t completed = 0;
  std::shared_ptr<Capture> capture;
  std::vector<std::size_t> capture_tail;  ///< the nodes that the next one follows
};

struct Event {
  Context* context = nullptr;
  bool is_timed = true;
  Marker marker{};
  Timestamp stamp{};
  std::weak_ptr<Capture> capture{};
  std::optional<std::vector<std::size_t>> capture_tail{};  ///< if it was last recorded in a capture
};

struct Context {
  int device = 0;
  bool is_primary = false;
  int retains = 0;
  std::uint64_t id = 0;  ///< 0 once it is destroyed
  std::optional<Error> fault{};
  std::shared_ptr<Stream> legacy_stream{};
  std::map<std::thread::id, std::shared_ptr<Stream>> thread_streams{};
  std::unique_ptr<Heap> heap{};
  Address grid_workspace = 0;
};

struct Module {
  Context* context = nullptr;
  LoadedModule loaded{};
  std::vector<Address> variables{};
  std::map<std::string, cuda::Function, std::less<>> functions{};
};

struct Function {
  Context* context = nullptr;
  const Module* module = nullptr;
  const ir::Function* kernel = nullptr;
  std::shared_ptr<const Program> decoded{};
  std::map<int, int> attributes{};  ///< those that cuFuncSetAttribute changed

  const std::shared_ptr<const Program>& program() {
    if (!decoded) decoded = compile(module->loaded, *kernel);
    return decoded;
  }
};

struct CodeLibrary {
  std::shared_ptr<const ir::Module> ptx{};
  std::vector<cuda::Module> modules{};  ///< one for each context that has asked, which may be gone
};

struct Linker {
  Context* context = nullptr;
  std::string image{};
  std::span<char> error_log{};
};

struct Texture {
  Context* context = nullptr;
};

struct Graph {
  Dag dag;
};

struct Executable {
  Context* context = nullptr;
  cuda::Graph source = nullptr;
  Dag dag{};
  Marker last_launch{};
};

}  // namespace ptxbind::sim

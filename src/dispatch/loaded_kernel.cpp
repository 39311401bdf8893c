#include "dispatch/loaded_kernel.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "dispatch/kernel_details.hpp"
#include "ir/analysis/effects.hpp"
#include "ir/analysis/origins.hpp"
#include "ir/ssa/lift.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

constexpr int first_sm_with_clusters = 90;
constexpr std::uint64_t largest_portable_cluster = 8;
constexpr std::uint64_t largest_cluster = 16;

std::atomic<std::uint64_t> next_serial{1};

std::string to_string(const Dim3& extents) {
  return fmt::format("{}x{}x{}", extents.x, extents.y, extents.z);
}

[[noreturn]] void fail_extents(const std::string& kernel, const char* what, const Dim3& extents,
                               const Dim3& limit) {
  fail("{}: a {} of {} is outside the device's limits, 1x1x1 to {}", kernel, what, to_string(extents),
       to_string(limit));
}

/// The driver does not tell of `.reqntid`.
std::optional<Dim3> required_block_of(const ir::Function& kernel) {
  const auto found = std::ranges::find(kernel.directives, "reqntid", &ir::Directive::name);
  if (found == kernel.directives.end()) return {};
  const auto extent = [&](std::size_t axis) {
    return axis < found->arguments.size() ? std::stoul(found->arguments[axis], nullptr, 0) : 1;
  };
  return Dim3{extent(0), extent(1), extent(2)};
}

template <class Accepts>
bool can_write(const image::Kernel& kernel, const Accepts& accepts) {
  return std::ranges::any_of(kernel.parameters, [&](const image::Parameter& parameter) {
    return !parameter.element.is_const && accepts(parameter.element);
  });
}

bool is_pointer_type(const ValueType& type) { return type.kind == ValueType::Kind::pointer; }

bool may_hold_address(const ValueType& type) {
  return type.kind == ValueType::Kind::record ||
         (type.kind != ValueType::Kind::floating && type.size == sizeof(cuda::Address));
}

}  // namespace

LoadedKernel::LoadedKernel(ParsedImages& images, const Signature& signature, std::size_t image,
                           Context& context, cuda::Module loaded)
    : images_(images),
      signature_(signature),
      image_(image),
      context_(context),
      serial_(next_serial++),
      module_(loaded) {
  api().cuModuleGetFunction(&function_, loaded, symbol().c_str());
  const auto get = [this](int attribute) {
    int value = 0;
    api().cuFuncGetAttribute(&value, attribute, function_);
    return value;
  };
  resources_ = {get(cuda::function_max_threads), get(cuda::function_registers),
                static_cast<std::size_t>(get(cuda::function_static_shared)),
                static_cast<std::size_t>(get(cuda::function_local_bytes))};
  const std::size_t plain_shared = context.device().shared_without_opt_in;
  shared_allowed_ = plain_shared - std::min(plain_shared, resources_.static_shared_bytes);
  if (context.device().sm >= first_sm_with_clusters) {
    required_cluster_ = {std::max(get(cuda::function_cluster_width), 1),
                         std::max(get(cuda::function_cluster_height), 1),
                         std::max(get(cuda::function_cluster_depth), 1)};
  }
  if (images.mentions_required_blocks(image)) {
    if (const auto parsed = ptx()) required_block_ = required_block_of(parsed->index.kernel(symbol()));
  }
  if (!required_block_ && !needs_clusters()) ordinary_block_threads_ = resources_.max_block_threads;
}

LoadedKernel::LoadedKernel(ParsedImages& images, const Signature& signature, Context& context,
                           Substitute substitute)
    : images_(images),
      signature_(signature),
      image_(0),
      context_(context),
      serial_(next_serial++),
      module_(nullptr),
      ordinary_block_threads_(context.device().block.x),
      resources_{.max_block_threads = static_cast<int>(ordinary_block_threads_)},
      substitute_(std::move(substitute)) {}

std::shared_ptr<const ParsedPtx> LoadedKernel::ptx() const { return images_.ptx(image_); }

bool LoadedKernel::runs_machine_code() const {
  return images_.table().images[image_].format == image::Format::cubin;
}

const KernelDetails& LoadedKernel::details() const {
  const std::lock_guard lock(examining_);
  if (details_ && details_->settle_rounding) return *details_;
  if (const auto parsed = ptx()) {
    details_ = std::make_shared<KernelDetails>(
        find_details(*parsed, symbol(), signature_, context_, module_, details_.get()));
  } else if (!details_) {
    details_ = std::make_shared<KernelDetails>();
  }
  return *details_;
}

void LoadedKernel::examine(std::span<const Argument> arguments) {
  const std::lock_guard lock(examining_);
  if (reach_ != Reach::unexamined) return;
  std::vector<ir::Slot> slots = signature_.pointer_slots();
  std::erase_if(slots, [&](ir::Slot slot) { return !signature_.holds_pointer(slot, arguments); });
  bool bounded = images_.is_self_contained;
  loads_or_stores_addresses_ = !bounded;
  publishes_addresses_ = !bounded && can_write(signature_.kernel(), is_pointer_type);
  if (const auto parsed = bounded ? nullptr : ptx()) {
    if (const ir::Result<ir::Program> program = ir::lift(parsed->index, symbol())) {
      const ir::Effects effects = ir::effects(*program, slots);
      bounded = effects.keeps_to_pointers();
      // details() adds the rest.
      if (!details_)
        details_ = std::make_shared<KernelDetails>(
            KernelDetails{.struct_sizes = sizes_in_structs(*program, signature_)});
      const bool stores_addresses = ir::stores_addresses(*program, slots);
      loads_or_stores_addresses_ = effects.unknown || stores_addresses;
      // Where accesses cannot be traced, as in a debug build, the store may go to the kernel's own stack.
      publishes_addresses_ =
          stores_addresses && (!effects.unknown || can_write(signature_.kernel(), may_hold_address));
    }
  }
  const bool is_typed = std::ranges::all_of(slots, [&](ir::Slot slot) {
    const ValueType::Kind kind = signature_.kernel().parameters[slot.parameter].type.kind;
    return kind == ValueType::Kind::pointer || kind == ValueType::Kind::record;
  });
  examined_pointers_ = std::move(slots);
  reach_ = !bounded ? Reach::unbounded : is_typed ? Reach::bounded : Reach::bounded_if_given_pointers;
}

bool LoadedKernel::has_examined_pointers(std::span<const Argument> arguments) const {
  return std::ranges::all_of(examined_pointers_,
                             [&](ir::Slot slot) { return signature_.holds_pointer(slot, arguments); });
}

Shape LoadedKernel::special_shape(const Launch& launch) {
  const bool keeps_block =
      launch.block_choice == BlockChoice::exact ||
      (launch.block_choice == BlockChoice::bounds && volume(launch.block) <= ordinary_block_threads_);
  return keeps_block ? checked(launch) : checked(refitted(launch));
}

Launch LoadedKernel::refitted(const Launch& launch) {
  const std::uint64_t threads =
      launch.block_choice == BlockChoice::occupancy
          ? best_block_size(launch.shared_bytes)
          : std::min<std::uint64_t>(volume(launch.block), resources_.max_block_threads);
  const bool is_linear = launch.block.y == 1 && launch.block.z == 1;
  Launch fitted = launch;
  fitted.block = required_block_.value_or(is_linear ? Dim3(threads) : tile_for(launch.elements, threads));
  const Dim3 grid = cover(launch.elements, fitted.block, BlockChoice::exact).grid;
  const auto whole = [](std::uint64_t blocks, std::uint64_t cluster) {
    return blocks_for(blocks, cluster) * cluster;
  };
  fitted.grid = {whole(grid.x, required_cluster_.x), whole(grid.y, required_cluster_.y),
                 whole(grid.z, required_cluster_.z)};
  return fitted;
}

Shape LoadedKernel::checked(const Launch& launch) {
  const DeviceLimits& device = context_.device();
  if (!is_within(launch.block, device.block)) fail_extents(name(), "block", launch.block, device.block);
  if (!is_within(launch.grid, device.grid)) fail_extents(name(), "grid", launch.grid, device.grid);
  const std::uint64_t threads = volume(launch.block);
  if (threads > static_cast<std::uint64_t>(resources_.max_block_threads)) {
    fail(
        "{}: a block of {} threads is past the limit of {} that the device, the kernel's launch bounds and "
        "its {} registers set",
        name(), threads, resources_.max_block_threads, resources_.registers);
  }
  if (required_block_ && launch.block != *required_block_) {
    fail("{}: the kernel requires a block of {}, not {}", name(), to_string(*required_block_),
         to_string(launch.block));
  }
  if (launch.shared_bytes > shared_allowed_.load(std::memory_order_acquire))
    allow_shared(launch.shared_bytes);
  if (launch.cluster != Dim3{} || needs_clusters()) check_cluster(launch);
  return as_shape(launch);
}

void LoadedKernel::allow_shared(std::size_t bytes) {
  const std::size_t most = context_.device().shared - resources_.static_shared_bytes;
  if (bytes > most) {
    fail(
        "{}: {} bytes of dynamic shared memory are past the limit of {} (the device has {} for a block, and "
        "the kernel declares {})",
        name(), bytes, most, context_.device().shared, resources_.static_shared_bytes);
  }
  const ContextScope scope(context_);
  api().cuFuncSetAttribute(function_, cuda::function_max_dynamic_shared, static_cast<int>(most));
  shared_allowed_.store(most, std::memory_order_release);
}

void LoadedKernel::check_cluster(const Launch& launch) {
  if (context_.device().sm < first_sm_with_clusters) {
    fail("{}: clusters need compute capability 9.0, and the device has {}", name(),
         image::capability_name(context_.device().sm));
  }
  const Dim3 cluster = launch.cluster == Dim3{} ? required_cluster_ : launch.cluster;
  if (needs_clusters() && cluster != required_cluster_) {
    fail("{}: the kernel requires a cluster of {}, not {}", name(), to_string(required_cluster_),
         to_string(cluster));
  }
  if (!is_within(cluster, {largest_cluster, largest_cluster, largest_cluster}) ||
      volume(cluster) > largest_cluster) {
    fail("{}: a cluster of {} is outside the limit of 1 to {} blocks", name(), to_string(cluster),
         largest_cluster);
  }
  if (launch.grid.x % cluster.x != 0 || launch.grid.y % cluster.y != 0 || launch.grid.z % cluster.z != 0) {
    fail("{}: a grid of {} is not a whole number of clusters of {}", name(), to_string(launch.grid),
         to_string(cluster));
  }
  if (volume(cluster) > largest_portable_cluster) {
    const ContextScope scope(context_);
    api().cuFuncSetAttribute(function_, cuda::function_large_clusters, 1);
  }
}

int LoadedKernel::resident_blocks(std::uint64_t block_threads, std::size_t shared_bytes) {
  if (shared_bytes > shared_allowed_) allow_shared(shared_bytes);
  if (block_threads == 0 || block_threads > static_cast<std::uint64_t>(resources_.max_block_threads))
    return 0;
  const ContextScope scope(context_);
  int blocks = 0;
  api().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function_, static_cast<int>(block_threads),
                                                    shared_bytes);
  return blocks;
}

int LoadedKernel::best_block_size(std::size_t shared_bytes) {
  if (required_block_) return static_cast<int>(volume(*required_block_));
  if (const std::uint64_t known = best_block_; known != 0 && known >> 32 == shared_bytes)
    return static_cast<int>(known & UINT32_MAX);
  int best = 0;
  int most_threads = -1;
  // Among equals the first wins: 256 leaves short tails, and still spreads a block's start-up cost.
  for (const int wanted : {256, 128, 512, 1024, 64, 384, 768, 32}) {
    const int size = std::min(wanted, resources_.max_block_threads);
    if (const int threads = size * resident_blocks(size, shared_bytes); threads > most_threads) {
      best = size;
      most_threads = threads;
    }
  }
  best_block_ = shared_bytes << 32 | static_cast<std::uint64_t>(best);
  return best;
}

void LoadedKernel::fail_to_launch(cuda::Status status, const Shape& shape) const {
  const Dim3 grid{shape.grid[0], shape.grid[1], shape.grid[2]};
  const Dim3 block{shape.block[0], shape.block[1], shape.block[2]};
  int resident = 0;
  if (status == cuda::Status::cooperative_launch_too_large) {
    api().cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function_, static_cast<int>(volume(block)),
                                                      shape.shared_bytes);
    throw Error(
        fmt::format(
            "{}: a cooperative grid of {} blocks is past the limit of {} that the device holds at once",
            name(), volume(grid), resident * Context::current().device().multiprocessors),
        static_cast<int>(status));
  }
  driver::fail_with(
      status, fmt::format("launching {} (grid {}, block {})", name(), to_string(grid), to_string(block)));
}

}  // namespace ptxbind::detail

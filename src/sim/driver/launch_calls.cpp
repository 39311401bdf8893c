// Kernels: their attributes and their launches.
#include "sim/driver/launch_calls.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "sim/driver/entry.hpp"

namespace ptxbind::sim {
namespace {

constexpr std::uint64_t portable_cluster_blocks = 8;
constexpr std::uint64_t most_cluster_blocks = 16;

Extent to_extent(const unsigned (&axes)[3]) { return {axes[0], axes[1], axes[2]}; }

std::string to_string(const Extent& extent) {
  return fmt::format("{} x {} x {}", extent[0], extent[1], extent[2]);
}

bool fits(const Extent& extent, const Extent& limit) {
  return std::ranges::equal(
      extent, limit, [](std::uint32_t value, std::uint32_t most) { return value != 0 && value <= most; });
}

/// The extents of a directive such as `.maxntid 256, 1, 1`.
std::optional<Extent> declared(const Function& function, std::string_view name) {
  const auto& directives = function.kernel->directives;
  const auto directive = std::ranges::find(directives, name, &ir::Directive::name);
  if (directive == directives.end()) return {};
  Extent extent{1, 1, 1};
  for (std::size_t axis = 0; axis < std::min(extent.size(), directive->arguments.size()); ++axis)
    extent[axis] = static_cast<std::uint32_t>(std::strtoul(directive->arguments[axis].c_str(), nullptr, 0));
  return extent;
}

std::size_t attribute_of(Function& function, int attribute) {
  if (const auto changed = function.attributes.find(attribute); changed != function.attributes.end())
    return changed->second;
  switch (attribute) {
    case cuda::function_max_threads: {
      const auto bound =
          declared(function, "reqntid") ? declared(function, "reqntid") : declared(function, "maxntid");
      return std::min<std::uint64_t>(bound ? volume(*bound) : max_threads_per_block, max_threads_per_block);
    }
    case cuda::function_static_shared:
      return function.program()->static_shared_bytes;
    case cuda::function_local_bytes:
      return function.program()->frame_bytes;
    case cuda::function_registers:
      return 32;  // Few enough never to limit a block or the occupancy, as is the case here.
    case cuda::function_max_dynamic_shared:
      return default_shared_limit - std::min(function.program()->static_shared_bytes, default_shared_limit);
    case cuda::function_cluster_width:
    case cuda::function_cluster_height:
    case cuda::function_cluster_depth:
      return declared(function, "reqnctapercluster")
          .value_or(Extent{})[attribute - cuda::function_cluster_width];
    case cuda::function_large_clusters:
      return 0;
    default:
      refuse(Status::invalid_value, "the simulator has no function attribute {}", attribute);
  }
}

std::size_t occupancy(const Device& device, Function& function, std::size_t threads,
                      std::size_t dynamic_shared) {
  if (threads > attribute_of(function, cuda::function_max_threads) ||
      dynamic_shared > attribute_of(function, cuda::function_max_dynamic_shared))
    return 0;
  return device.occupancy(threads, function.program()->static_shared_bytes + dynamic_shared);
}

void check_shape(Function& function, const Launch& launch) {
  if (!fits(launch.grid, max_grid))
    refuse(Status::invalid_value, "a grid of {} is empty or passes the limit of {}", to_string(launch.grid),
           to_string(max_grid));
  if (!fits(launch.block, max_block))
    refuse(Status::invalid_value, "a block of {} is empty or passes the limit of {}", to_string(launch.block),
           to_string(max_block));
  if (const std::size_t most = attribute_of(function, cuda::function_max_threads);
      volume(launch.block) > most)
    refuse(Status::invalid_value, "a block of {} threads passes the kernel's limit of {}",
           volume(launch.block), most);
  if (const auto required = declared(function, "reqntid"); required && *required != launch.block)
    refuse(Status::invalid_value, "the kernel requires a block of {}, not {}", to_string(*required),
           to_string(launch.block));
  if (const std::size_t most = attribute_of(function, cuda::function_max_dynamic_shared);
      launch.dynamic_shared_bytes > most)
    refuse(Status::invalid_value, "{} bytes of dynamic shared memory pass the kernel's limit of {}",
           launch.dynamic_shared_bytes, most);
}

void choose_cluster(const Device& device, Function& function, std::optional<Extent> cluster, Launch& launch) {
  const auto required = declared(function, "reqnctapercluster");
  if (!cluster) cluster = required;
  if (!cluster) return;
  if (device.sm < 90) refuse(Status::not_supported, "clusters need compute capability 9.0");
  const auto most = attribute_of(function, cuda::function_large_clusters) != 0 ? most_cluster_blocks
                                                                               : portable_cluster_blocks;
  const bool divides = fits(*cluster, launch.grid) &&
                       std::ranges::equal(launch.grid, *cluster, [](std::uint32_t whole, std::uint32_t part) {
                         return whole % part == 0;
                       });
  if (!divides || volume(*cluster) > most || (required && required != cluster)) {
    refuse(Status::invalid_cluster_size,
           "a cluster of {} must divide the grid of {}, have at most {} blocks and suit the kernel",
           to_string(*cluster), to_string(launch.grid), most);
  }
  launch.cluster = *cluster;
  launch.has_cluster = true;
}

/// `extra` is a list of keys and values that gives all the arguments as one block.
std::span<const std::byte> argument_block(void** extra) {
  constexpr std::uintptr_t pointer_key = 1;
  constexpr std::uintptr_t size_key = 2;
  const std::byte* data = nullptr;
  std::size_t bytes = 0;
  for (; *extra != nullptr; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key != pointer_key && key != size_key)
      refuse(Status::invalid_value, "the extra options have the unknown key {}", key);
    if (key == pointer_key) data = static_cast<const std::byte*>(extra[1]);
    if (key == size_key) bytes = required(static_cast<const std::size_t*>(extra[1]));
  }
  return {data, data != nullptr ? bytes : 0};
}

std::vector<std::byte> copy_arguments(const Program& program, void** parameters, void** extra) {
  std::vector<std::byte> arguments(program.parameter_bytes);
  if (parameters != nullptr && extra != nullptr)
    refuse(Status::invalid_value, "the arguments are given in two ways");
  if (extra != nullptr) {
    const auto block = argument_block(extra);
    if (block.size() != arguments.size()) {
      refuse(block.size() > arguments.size() ? Status::launch_out_of_resources : Status::invalid_value,
             "{} takes {} bytes of arguments, not {}", describe_kernel(program), arguments.size(),
             block.size());
    }
    std::ranges::copy(block, arguments.begin());
    return arguments;
  }
  for (std::size_t i = 0; i < program.parameters.size(); ++i) {
    const auto* value = static_cast<const std::byte*>((&required(parameters))[i]);
    std::copy_n(&required(value), program.parameters[i].bytes,
                arguments.data() + program.parameters[i].offset);
  }
  return arguments;
}

Address grid_workspace(Driver& driver, Context& context) {
  constexpr std::size_t bytes = 8;
  if (context.grid_workspace == 0) {
    context.grid_workspace =
        driver.allocate(context, Allocation::Kind::device, bytes, "of the grid's barrier");
    std::memset(driver.memory.find(context.grid_workspace)->region.data, 0, bytes);
  }
  return context.grid_workspace;
}

Heap* heap(Driver& driver, Context& context) {
  if (!context.heap)
    context.heap = std::make_unique<Heap>(
        driver.allocate(context, Allocation::Kind::device, Heap::capacity, "of malloc's heap"));
  return context.heap.get();
}

void launch_on(Driver& driver, cuda::Stream handle, const cuda::KernelNode& request,
               const LaunchOptions& options) {
  Stream& stream = driver.stream(handle);
  if (driver.functions[request.function].context != stream.context)
    refuse(Status::invalid_handle, "the kernel and the stream belong to different contexts");
  driver.scheduler.submit(stream, prepare_launch(driver, request, options));
}

}  // namespace

SharedWork prepare_launch(Driver& driver, const cuda::KernelNode& request, const LaunchOptions& options) {
  Function& function = driver.functions[request.function];
  Context& context = *function.context;
  const Device& device = driver.device_of(context);
  Launch launch{.program = function.program(),
                .grid = to_extent(request.grid),
                .block = to_extent(request.block),
                .dynamic_shared_bytes = request.shared_bytes,
                .device = context.device};
  if (launch.program->refusal) throw Error(*launch.program->refusal);
  check_shape(function, launch);
  choose_cluster(device, function, options.cluster, launch);

  launch.resident_blocks =
      multiprocessor_count * occupancy(device, function, volume(launch.block), launch.dynamic_shared_bytes);
  if (launch.resident_blocks == 0)
    refuse(Status::launch_out_of_resources, "the block's shared memory does not fit the device");
  if (options.is_cooperative) {
    if (volume(launch.grid) > launch.resident_blocks) {
      refuse(Status::cooperative_launch_too_large, "a cooperative launch of {} blocks passes the limit of {}",
             volume(launch.grid), launch.resident_blocks);
    }
    launch.grid_workspace = grid_workspace(driver, context);
  }
  if (launch.program->uses_heap) launch.heap = heap(driver, context);
  launch.arguments = copy_arguments(*launch.program, request.parameters, request.extra);
  return make_work(KernelRun{request.function, std::move(launch), options.is_dependent});
}

extern "C" {

Status cuFuncGetParamInfo(cuda::Function function, std::size_t index, std::size_t* offset,
                          std::size_t* bytes) {
  return serve(Call::cuFuncGetParamInfo, [&](Driver& driver) {
    const std::vector<Parameter>& parameters = driver.functions[function].program()->parameters;
    if (index >= parameters.size()) refuse(Status::invalid_value, "the kernel has no parameter {}", index);
    required(offset) = parameters[index].offset;
    if (bytes != nullptr) *bytes = parameters[index].bytes;
  });
}

Status cuFuncGetAttribute(int* value, int attribute, cuda::Function function) {
  return serve(Call::cuFuncGetAttribute, [&](Driver& driver) {
    required(value) = static_cast<int>(attribute_of(driver.functions[function], attribute));
  });
}

Status cuFuncSetAttribute(cuda::Function function, int attribute, int value) {
  return serve(Call::cuFuncSetAttribute, [&](Driver& driver) {
    Function& kernel = driver.functions[function];
    if (attribute != cuda::function_max_dynamic_shared && attribute != cuda::function_large_clusters)
      refuse(Status::invalid_value, "the simulator cannot set function attribute {}", attribute);
    const std::size_t limit = driver.device_of(*kernel.context).shared_per_block;
    if (value < 0 || kernel.program()->static_shared_bytes + value > limit)
      refuse(Status::invalid_value, "{} more bytes of shared memory pass the device's limit of {}", value,
             limit);
    kernel.attributes[attribute] = value;
  });
}

Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, cuda::Function function, int threads,
                                                   std::size_t shared_bytes) {
  return serve(Call::cuOccupancyMaxActiveBlocksPerMultiprocessor, [&](Driver& driver) {
    Function& kernel = driver.functions[function];
    if (threads <= 0) refuse(Status::invalid_value, "a block needs at least one thread");
    required(blocks) =
        static_cast<int>(occupancy(driver.device_of(*kernel.context), kernel, threads, shared_bytes));
  });
}

Status cuLaunchKernel(cuda::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      cuda::Stream stream, void** parameters, void** extra) {
  return serve(Call::cuLaunchKernel, [&](Driver& driver) {
    launch_on(
        driver, stream,
        {function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, parameters, extra},
        {});
  });
}

Status cuLaunchKernelEx(const cuda::LaunchConfig* config, cuda::Function function, void** parameters,
                        void** extra) {
  return serve(Call::cuLaunchKernelEx, [&](Driver& driver) {
    const auto& [grid, block, shared_bytes, stream, attributes, count] = required(config);
    LaunchOptions options;
    for (unsigned i = 0; i < count; ++i) {
      const auto& [id, value] = (&required(attributes))[i];
      if (id == cuda::launch_cooperative) {
        options.is_cooperative = value[0] != 0;
      } else if (id == cuda::launch_cluster) {
        options.cluster = {value[0], value[1], value[2]};
      } else if (id == cuda::launch_dependent) {
        options.is_dependent = value[0] != 0;
      } else {
        refuse(Status::not_supported, "the simulator has no launch attribute {}", id);
      }
    }
    launch_on(driver, stream,
              {function,
               {grid[0], grid[1], grid[2]},
               {block[0], block[1], block[2]},
               shared_bytes,
               parameters,
               extra},
              options);
  });
}
}

}  // namespace ptxbind::sim

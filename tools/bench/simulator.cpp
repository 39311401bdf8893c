// The simulator's speed on cuda2go's own kernels, in thread-instructions for each second of one core.
// Run it with PTXBIND_DRIVER=sim; on a real driver it reports nothing.
#include <dlfcn.h>

#include <ctime>
#include <fstream>

#include <fmt/core.h>

#include <ptxbind/ptxbind.hpp>

#include "base/files.hpp"
#include "bench.hpp"
#include "sim/hooks.hpp"

namespace ptxbind::bench {
namespace {

/// Null unless the simulator is the driver.
auto instruction_counter() {
  void* simulator = available() ? dlopen("libptxbind-sim.so", RTLD_NOW | RTLD_NOLOAD) : nullptr;
  return reinterpret_cast<decltype(&ptxbind_sim_thread_instructions)>(
      simulator != nullptr ? dlsym(simulator, "ptxbind_sim_thread_instructions") : nullptr);
}

/// The last image in a cuda2go wrapper, which is that of its newest target.
Kernel reference_kernel(const std::string& file, const char* name) {
  const std::string text = read_file(reference_path(file));
  const std::size_t start = text.rfind(".version");
  return Module::from_ptx(text.substr(start, text.find('`', start) - start)).kernel(name);
}

/// CPU time covers all the simulator's threads, so the figure holds for one core however many there are.
void measure(std::string_view name, const std::function<void(Stream&)>& launch) {
  Stream stream;
  const auto counter = instruction_counter();
  const auto sample = [&] {
    const std::uint64_t instructions = counter();
    const std::clock_t start = std::clock();
    launch(stream);
    stream.synchronize();
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    return static_cast<double>(counter() - instructions) / seconds / 1e6;
  };
  compare(name, {{"simulator", sample}}, 9, "million thread-instructions/s/core");
}

std::string processor_name() {
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(": ") + 2);
  }
  return "an unknown processor";
}

Buffer<float> filled(int count, float value) { return Buffer<float>(std::vector(count, value)); }

void run() {
  if (instruction_counter() == nullptr || reference_path("madd2_wrapper.go").empty()) return;
  fmt::print("# simulator: {}; {}\n", PTXBIND_BUILD, processor_name());
  constexpr int side = 256;
  constexpr int layers = 16;
  constexpr int cells = side * side * layers;
  Buffer<float> bx(cells);
  Buffer<float> by(cells);
  Buffer<float> bz(cells);
  const auto mx = filled(cells, 0.6F);
  const auto my = filled(cells, 0.8F);
  const auto mz = filled(cells, 0.1F);

  const Kernel madd2 = reference_kernel("madd2_wrapper.go", "madd2");
  measure("madd2",
          [&](Stream& stream) { madd2(linear(cells, 512).on(stream), bx, mx, 2.0F, my, 3.0F, cells); });

  const Kernel exchange = reference_kernel("exchange_wrapper.go", "addexchange");
  const auto stiffness = filled(256 * 257 / 2, 1);
  const Buffer<std::uint8_t> regions(cells);
  measure("addexchange", [&](Stream& stream) {
    exchange(tiled(side, side, layers, {32, 32}).on(stream), bx, by, bz, mx, my, mz, nullptr, 1.0F, stiffness,
             regions, 1.0F, 1.0F, 1.0F, side, side, layers, std::uint8_t{0}, 1.0F);
  });
}

const Section section("simulator", run);

}  // namespace
}  // namespace ptxbind::bench

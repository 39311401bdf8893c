#include "ir/launches.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <random>

#include <ptxbind/diagnose.hpp>

#include "driver/api.hpp"
#include "driver/jit.hpp"
#include "ir/ssa/lift.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind::test {
namespace {

constexpr std::size_t memory_bytes = array_count * array_words * 4;

cuda::Address memory() {
  static const cuda::Address start = [] {
    REQUIRE(available());  // opens the simulator from beside the library
    cuda::Context context = nullptr;
    driver::api().cuDevicePrimaryCtxRetain(&context, 0);
    driver::api().cuCtxSetCurrent(context);
    cuda::Address address{};
    driver::api().cuMemAlloc(&address, memory_bytes);
    return address;
  }();
  return start;
}

const std::vector<std::uint32_t>& initial_words() {
  static const auto words = [] {
    std::mt19937 random(1);
    std::uniform_real_distribution<float> numbers(0.5F, 2.0F);
    std::vector<std::uint32_t> all(memory_bytes / 4);
    for (std::uint32_t& word : all) word = std::bit_cast<std::uint32_t>(numbers(random));
    return all;
  }();
  return words;
}

cuda::Module load(const std::string& text) {
  memory();  // makes a context current
  const driver::LoadResult loaded = driver::load(text, driver::Compiler::loader);
  if (loaded.module == nullptr) FAIL(loaded.rejection << "\n" << text);
  return loaded.module;
}

void run(Launch launch) {
  const cuda::Api& api = driver::api();
  const cuda::Module module = load(ir::print(launch.kernel));
  cuda::Function function = nullptr;
  api.cuModuleGetFunction(&function, module, ir::entry(launch.kernel).name.c_str());
  std::vector<void*> places;
  places.reserve(launch.arguments.size());
  for (std::string& bytes : launch.arguments) places.push_back(bytes.data());
  const auto& [grid, block] = launch.shape;
  api.cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, nullptr,
                     places.data(), nullptr);
  api.cuCtxSynchronize();
  api.cuModuleUnload(module);
}

}  // namespace

std::uint64_t array(std::size_t index) { return memory() + index * array_words * 4; }

std::vector<std::uint32_t> outcome(const std::vector<Launch>& launches) {
  std::vector<std::uint32_t> words = initial_words();
  driver::api().cuMemcpyHtoDAsync(memory(), words.data(), memory_bytes, nullptr);
  for (const Launch& launch : launches) run(launch);
  driver::api().cuMemcpyDtoHAsync(words.data(), memory(), memory_bytes, nullptr);
  driver::api().cuCtxSynchronize();
  return words;
}

void check_loads(const std::string& text) {
  const cuda::Module module = load(text);
  driver::api().cuModuleUnload(module);
}

void check_same_outcome(const std::vector<Launch>& plain, const std::vector<Launch>& rewritten) {
  const auto expected = outcome(plain);
  const auto actual = outcome(rewritten);
  const bool changes_memory = expected != initial_words();
  CHECK(changes_memory);
  const auto [wanted, found] = std::mismatch(expected.begin(), expected.end(), actual.begin());
  if (wanted == expected.end()) return;
  FAIL("word " << wanted - expected.begin() << " is " << *found << ", not " << *wanted << ", after\n"
               << ir::print(rewritten.back().kernel));
}

Launch steady(Launch launch) {
  const std::vector<ir::Variable>& parameters = ir::entry(launch.kernel).parameters;
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    const std::string& bytes = launch.arguments[i];
    ir::Constant constant{.slot = {i},
                          .size = static_cast<std::uint32_t>(std::min<std::size_t>(bytes.size(), 8))};
    std::memcpy(&constant.bits, bytes.data(), constant.size);
    if (parameters[i].type != "f32" && (constant.size < 8 || constant.bits == 0))
      launch.constants.push_back(constant);
  }
  return launch;
}

ir::Stage stage_of(const Launch& launch) {
  ir::Stage stage{.kernel = std::make_shared<ir::Program>(granted(ir::lift(launch.kernel))),
                  .shape = launch.shape,
                  .constants = launch.constants};
  for (std::uint32_t i = 0; i < launch.arguments.size(); ++i) {
    for (std::uint32_t offset = 0; offset + 8 <= launch.arguments[i].size(); offset += 8) {
      std::uint64_t address = 0;
      std::memcpy(&address, &launch.arguments[i][offset], sizeof address);
      if (address != 0 && address - memory() >= memory_bytes) continue;
      const auto place = static_cast<std::uint32_t>(address - memory());
      const auto buffer = static_cast<std::uint32_t>(place / (4 * array_words));
      stage.pointers.push_back({{i, offset}, place, buffer, address == 0, address});
    }
  }
  return stage;
}

ir::Result<Launch> rewritten(const std::vector<std::vector<Launch>>& chains,
                             const std::vector<std::string>& passes, ir::Signal signal,
                             const ir::Tuning& tuning) {
  ir::Cluster cluster{.signal = signal, .tuning = tuning};
  for (const std::vector<Launch>& launches : chains) {
    ir::Chain& chain = cluster.chains.emplace_back();
    for (const Launch& launch : launches) {
      chain.push_back(stage_of(launch));
      chain.back().kernel = cluster.chains[0][chain.size() - 1].kernel;
    }
  }
  ir::Result<ir::Rewrite> rewrite = ir::rewrite(cluster, {passes});
  if (!rewrite) return rewrite.refusal();
  for (const ir::LogEntry& entry : rewrite->log) {
    if (entry.refusal) return *entry.refusal;
  }
  std::string block(reinterpret_cast<const char*>(rewrite->arguments.data()), rewrite->arguments.size());
  for (const auto& [chain, stage, parameter, offset, is_shadow] : rewrite->sources) {
    chains[chain][stage].arguments[parameter].copy(&block[offset], std::string::npos);
  }
  Launch launch{rewrite->module, {rewrite->grid, rewrite->block}};
  for (std::size_t i = 0; i < rewrite->offsets.size(); ++i) {
    launch.arguments.push_back(
        block.substr(rewrite->offsets[i], ir::entry(launch.kernel).parameters[i].size()));
  }
  return launch;
}

unsigned rounds(unsigned usual) {
  const char* wanted = std::getenv("PTXBIND_TEST_SEEDS");
  return wanted != nullptr ? std::stoul(wanted) : usual;
}

Launch usual_launch(ir::Module kernel, std::size_t first) {
  return {std::move(kernel),
          {{4, 1, 1}, {32, 1, 1}},
          arguments(array(first), array(first + 1), array(first + 2), 100, 1.25F)};
}

}  // namespace ptxbind::test

#include "ir/launches.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <random>

#include <ptxbind/diagnose.hpp>

#include "driver/api.hpp"
#include "driver/jit.hpp"
#include "ir/merge.hpp"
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

void run(Launch launch) {
  const cuda::Api& api = driver::api();
  const std::string text = ir::print(launch.kernel);
  const driver::LoadResult loaded = driver::load(text, driver::Compiler::loader);
  if (loaded.module == nullptr) FAIL(loaded.rejection << "\n" << text);
  cuda::Function function = nullptr;
  api.cuModuleGetFunction(&function, loaded.module, ir::entry(launch.kernel).name.c_str());
  std::vector<void*> places;
  places.reserve(launch.arguments.size());
  for (std::string& bytes : launch.arguments) places.push_back(bytes.data());
  const auto& [grid, block] = launch.shape;
  api.cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, nullptr,
                     places.data(), nullptr);
  api.cuCtxSynchronize();
  api.cuModuleUnload(loaded.module);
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

Launch baked(Launch launch) {
  ir::Constants constants{.block = launch.shape.block, .grid = launch.shape.grid};
  const std::vector<ir::Variable>& parameters = ir::entry(launch.kernel).parameters;
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    const std::string& bytes = launch.arguments[i];
    ir::Constant constant{.slot = {i},
                          .size = static_cast<std::uint32_t>(std::min<std::size_t>(bytes.size(), 8))};
    std::memcpy(&constant.bits, bytes.data(), constant.size);
    if (parameters[i].type != "f32" && (constant.size < 8 || constant.bits == 0)) {
      constants.arguments.push_back(constant);
    }
  }
  launch.kernel = granted(ir::bake(launch.kernel, constants));
  return launch;
}

Launch merged(const std::vector<Launch>& launches) {
  const Launch& first = launches[0];
  const ir::ArgumentLayout layout = ir::argument_layout(ir::entry(first.kernel));
  std::string blocks(launches.size() * layout.stride(), '\0');
  std::vector<ir::Extents> grids;
  for (const Launch& launch : launches) {
    for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
      launch.arguments[i].copy(&blocks[grids.size() * layout.stride() + layout.offsets[i]],
                               std::string::npos);
    }
    grids.push_back(launch.shape.grid);
  }
  const ir::StackedGrids stacked = granted(ir::stack_grids(grids));
  Launch result{granted(ir::merge(first.kernel, stacked.stacking, first.shape.block)),
                {stacked.grid, first.shape.block},
                {blocks}};
  if (!stacked.table.empty()) {
    result.arguments.emplace_back(reinterpret_cast<const char*>(stacked.table.data()),
                                  4 * stacked.table.size());
  }
  return result;
}

ir::Result<Launch> fused(const std::vector<Launch>& launches) {
  std::map<std::string, std::uint32_t> identities;
  std::vector<ir::Stage> stages;
  for (const Launch& launch : launches) {
    ir::Stage& stage = stages.emplace_back(ir::Stage{&launch.kernel});
    for (std::uint32_t i = 0; i < launch.arguments.size(); ++i) {
      const std::string& bytes = launch.arguments[i];
      const ir::Binding binding{{i},
                                identities.try_emplace(bytes, identities.size()).first->second,
                                static_cast<std::uint32_t>(bytes.size())};
      (bytes.size() == 8 ? stage.pointers : stage.scalars).push_back(binding);
    }
  }
  auto result = ir::fuse(stages, launches[0].shape);
  if (!result) return ir::Refusal{result.reason()};
  Launch launch{std::move(result->kernel), launches[0].shape};
  for (const auto& [stage, parameter] : result->arguments) {
    launch.arguments.push_back(launches[stage].arguments[parameter]);
  }
  return launch;
}

}  // namespace ptxbind::test

#include "dispatch/module_state.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "base/immortal.hpp"
#include "base/settings.hpp"
#include "dispatch/host_wait.hpp"
#include "dispatch/polled_reads.hpp"
#include "ir/extract.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind::detail {
namespace {

// One small kernel compiles in 11 ms and a module of 88 in 420, so a big module's first kernels go alone.
// The limits keep what is compiled twice to about a quarter of the whole.
constexpr std::size_t smallest_split_module = std::size_t{32} << 10;
constexpr std::size_t kernels_for_each_piece = 12;
constexpr std::size_t most_pieces = 32;
constexpr std::size_t whole_bytes_for_each_piece_byte = 5;

struct AllModules {
  std::mutex mutex;  ///< taken before any module's own
  std::set<ModuleState*> modules;
  std::mutex target_mutex;  ///< taken after
  std::optional<image::Target> target;
};

std::optional<image::Target> or_environment(std::optional<image::Target> target) {
  const std::string_view text = setting("PTXBIND_TARGET");
  if (target || text.empty()) return target;
  try {
    return image::parse_target(text);
  } catch (const Error& error) {
    fail("PTXBIND_TARGET: {}", error.what());
  }
}

std::optional<image::Target> target_for_all() {
  auto& all = immortal<AllModules>();
  const std::lock_guard lock(all.target_mutex);
  return all.target;
}

/// PTX and machine code both name the function that a kernel prints through.
driver::LoadResult load_into(const Context& context, const std::string& code, driver::Compiler compiler) {
  if (code.find("vprintf") != std::string::npos) PolledReads::of(context).wait_through_driver();
  return driver::load(code, compiler);
}

std::string indented(std::string text) {
  for (auto at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 1))
    text.insert(at + 1, "    ");
  return text;
}

}  // namespace

ModuleState::ModuleState(image::Table table, Targeting targeting) : table_(std::move(table)) {
  if (targeting == Targeting::own) own_target_ = table_.images.front().target;
  for (const image::Kernel& kernel : table_.kernels)
    kernels_.push_back(std::make_unique<KernelState>(kernel));
  if (driver::is_forked_child()) return;
  auto& all = immortal<AllModules>();
  const std::lock_guard lock(all.mutex);
  all.modules.insert(this);
}

ModuleState::~ModuleState() {
  if (driver::is_forked_child()) return;
  {
    auto& all = immortal<AllModules>();
    const std::lock_guard lock(all.mutex);
    all.modules.erase(this);
  }
  for (Instance& instance : instances_) {
    if (!instance.kernels.empty() || (instance.whole && !table_.variables.empty()))
      instance.context.clean_up([&] { wait_to_free(instance.context, {.is_exposed = true}); });
  }
}

image::Machine ModuleState::machine_of(const Context& context, std::optional<image::Target> forced) const {
  return {context.device().sm, {driver::api().version}, or_environment(forced)};
}

ModuleState::Instance& ModuleState::instance(Context& context, std::size_t image) {
  for (Instance& known : instances_) {
    if (&known.context == &context && known.image == image) return known;
  }
  return instances_.emplace_back(context, image);
}

template <class Accept>
ModuleState::Instance& ModuleState::choose(Context& context, const Accept& accept) {
  const image::Machine machine = machine_of(context, own_target_ ? own_target_ : target_for_all());
  for (const image::Verdict& verdict : image::rank(table_.images, machine)) {
    if (!verdict.rejection.empty()) break;
    if (Instance& candidate = instance(context, verdict.image); accept(candidate)) return candidate;
  }
  fail_no_image(context, machine);
}

bool ModuleState::try_whole(Instance& instance, driver::Compiler compiler) {
  if (instance.whole || !instance.rejection.empty()) return static_cast<bool>(instance.whole);
  const image::Image& image = table_.images[instance.image];
  if (image.format == image::Format::cubin) compiler = driver::Compiler::loader;
  driver::LoadResult result = load_into(instance.context, image::code_of(table_, image), compiler);
  instance.whole = {instance.context, result.module};
  if (compiler == driver::Compiler::loader) {  // What the linker refuses, the loader may still take.
    instance.rejection = std::move(result.rejection);
    instance.rejection_status = result.status;
  }
  return instance.whole ||
         (compiler == driver::Compiler::linker && try_whole(instance, driver::Compiler::loader));
}

cuda::Module ModuleState::try_piece(Instance& instance, const std::string& symbol) {
  const image::Image& image = table_.images[instance.image];
  const std::size_t whole_bytes = table_.bodies[image.body].size();
  const std::size_t piece_limit =
      std::min((table_.kernels.size() + kernels_for_each_piece - 2) / kernels_for_each_piece, most_pieces);
  if (instance.whole || !instance.rejection.empty() || symbol.empty() || image.format != image::Format::ptx ||
      whole_bytes < smallest_split_module || instance.pieces.size() >= piece_limit) {
    return nullptr;
  }
  const auto parsed = parsed_.ptx(instance.image);
  if (!parsed) return nullptr;
  const auto piece = ir::extract(parsed->index, symbol);
  if (!piece) return nullptr;
  const std::string code = ir::print(*piece);
  if ((instance.piece_bytes + code.size()) * whole_bytes_for_each_piece_byte > whole_bytes) return nullptr;
  OwnedModule loaded(instance.context, load_into(instance.context, code, driver::Compiler::loader).module);
  if (!loaded) return nullptr;
  instance.piece_bytes += code.size();
  return instance.pieces.emplace_back(std::move(loaded)).get();
}

LoadedKernel& ModuleState::load_kernel_slowly(KernelState& kernel, Context& context) {
  const image::Kernel& description = kernel.signature.kernel();
  const ContextScope scope(context);
  const driver::RelaxedCapture relaxed;
  const std::lock_guard lock(mutex_);
  const auto remember = [&](const auto& emplaced) -> LoadedKernel& {
    LoadedKernel& loaded = emplaced.first->second;
    kernel.recent[context.serial() % kernel.recent.size()].store(&loaded, std::memory_order_release);
    return loaded;
  };
  if (substitute_)
    return remember(
        instance(context, 0).kernels.try_emplace(&kernel, parsed_, kernel.signature, context, substitute_));
  cuda::Module piece = nullptr;
  Instance& chosen = choose(context, [&](Instance& candidate) {
    if (candidate.kernels.contains(&kernel)) return true;
    piece = try_piece(candidate, description.symbols[candidate.image]);
    return piece != nullptr || try_whole(candidate, driver::Compiler::loader);
  });
  if (description.symbols[chosen.image].empty()) fail_absent(description, chosen.image);
  const cuda::Module code = piece != nullptr ? piece : chosen.whole.get();
  try {
    return remember(
        chosen.kernels.try_emplace(&kernel, parsed_, kernel.signature, chosen.image, context, code));
  } catch (...) {
    if (piece != nullptr) chosen.pieces.pop_back();
    throw;
  }
}

ModuleState::Whole ModuleState::load_whole(Context& user, driver::Compiler compiler) {
  Context& context = user.home();
  const ContextScope scope(context);
  const std::lock_guard lock(mutex_);
  const Instance& chosen =
      choose(context, [&](Instance& candidate) { return try_whole(candidate, compiler); });
  return {chosen.image, chosen.whole.get()};
}

void ModuleState::fail_no_image(Context& context, const image::Machine& machine) {
  std::string text = fmt::format(
      "no image of module {} runs on device {} ({}, compute capability {}, driver for CUDA {}):\n",
      table_.name, context.device().ordinal, device_name(context.device().ordinal),
      image::capability_name(machine.sm), to_string(machine.driver));
  std::optional<cuda::Status> refusal;
  for (const image::Verdict& verdict : image::rank(table_.images, machine)) {
    std::string reason = verdict.rejection;
    if (reason.empty()) {
      const Instance& tried = instance(context, verdict.image);
      reason = "was rejected by the driver with " + indented(tried.rejection);
      refusal = tried.rejection_status;
    }
    text += fmt::format("  {} {}\n", to_string(table_.images[verdict.image]), reason);
  }
  if (!refusal) {
    text += image::remedy(table_.images, machine);
  } else if (refusal == cuda::Status::jit_compilation_disabled ||
             refusal == cuda::Status::jit_compiler_not_found) {
    text += fmt::format(
        "The driver cannot compile PTX. Unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT and install the "
        "driver's JIT library, or generate again with --cubin {}.",
        machine.sm);
  } else if (refusal == cuda::Status::invalid_ptx) {
    text += "The PTX itself is at fault. Correct it, or the program that wrote it.";
  } else {
    text += fmt::format(
        "Update the driver, or generate again with --arch {} and the toolkit that matches the driver.",
        machine.sm);
  }
  throw Error(text, static_cast<int>(refusal.value_or(cuda::Status::no_binary_for_gpu)));
}

void ModuleState::fail_absent(const image::Kernel& kernel, std::size_t image) const {
  std::string present;
  for (std::size_t i = 0; i < table_.images.size(); ++i) {
    if (!kernel.symbols[i].empty()) present += (present.empty() ? "" : ", ") + to_string(table_.images[i]);
  }
  fail("{} is not in the image of module {} that runs here, {}. It exists for {}.", kernel.name, table_.name,
       to_string(table_.images[image]), present);
}

void ModuleState::check_retargeting(std::optional<image::Target> forced) {
  for (const Instance& loaded : instances_) {
    if (!loaded.whole || !loaded.context.is_alive()) continue;
    const auto parsed = parsed_.ptx(loaded.image);
    if (table_.variables.empty() && (!parsed || !ir::has_state(parsed->module))) continue;
    for (const image::Verdict& verdict : image::rank(table_.images, machine_of(loaded.context, forced))) {
      if (!verdict.rejection.empty() || verdict.image == loaded.image) break;
      if (!instance(loaded.context, verdict.image).rejection.empty()) continue;
      fail(
          "module {} has variables, and leaving its loaded image {} for {} would lose their values. Set the "
          "target before the module's first use.",
          table_.name, to_string(table_.images[loaded.image]), to_string(table_.images[verdict.image]));
    }
  }
}

void ModuleState::set_target(ModuleState* module, std::optional<image::Target> target) {
  if (driver::is_forked_child()) driver::api();
  auto& all = immortal<AllModules>();
  const std::lock_guard all_lock(all.mutex);
  std::vector<ModuleState*> affected;
  std::vector<std::unique_lock<std::mutex>> locks;
  for (ModuleState* candidate : all.modules) {
    if (module != nullptr ? candidate != module : candidate->own_target_.has_value()) continue;
    locks.emplace_back(candidate->mutex_);
    candidate->check_retargeting(target || module == nullptr ? target : all.target);
    affected.push_back(candidate);
  }
  for (ModuleState* changed : affected) {
    for (const auto& kernel : changed->kernels_) std::ranges::fill(kernel->recent, nullptr);
  }
  const std::lock_guard target_lock(all.target_mutex);
  (module != nullptr ? module->own_target_ : all.target) = target;
}

}  // namespace ptxbind::detail

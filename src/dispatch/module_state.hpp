// A module's table, and what has been loaded from it into each context.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "dispatch/argument_blocks.hpp"
#include "dispatch/kernel_names.hpp"
#include "dispatch/loaded_kernel.hpp"
#include "dispatch/parsed_images.hpp"
#include "driver/jit.hpp"
#include "image/choice.hpp"

namespace ptxbind::detail {

struct KernelState {
  explicit KernelState(const image::Kernel& kernel)
      : is_refused(!kernel.refusal.empty()), signature(kernel) {}

  bool is_refused;
  ArgumentBlocks blocks;
  Signature signature;
  std::array<std::atomic<LoadedKernel*>, 8> recent{};  ///< by the context's serial, so a launch takes no lock
};

class ModuleState {
 public:
  /// A module made from another's chosen image keeps that target, whatever is forced later.
  enum class Targeting : bool { shared, own };

  explicit ModuleState(image::Table table, Targeting targeting = Targeting::shared);
  ModuleState(const ModuleState&) = delete;
  ModuleState& operator=(const ModuleState&) = delete;
  ~ModuleState();

  const image::Table& table() const { return table_; }
  KernelNames& names() { return names_; }
  ParsedImages& parsed() { return parsed_; }
  KernelState& kernel(std::size_t index) { return *kernels_.at(index); }

  /// For a module of one kernel, before its first launch. It is then never loaded.
  void set_substitute(Substitute substitute) { substitute_ = std::move(substitute); }

  LoadedKernel& load_kernel(KernelState& kernel, const Context& user) {
    Context& context = user.home();
    LoadedKernel* recent =
        kernel.recent[context.serial() % kernel.recent.size()].load(std::memory_order_acquire);
    return recent != nullptr && &recent->context() == &context ? *recent
                                                               : load_kernel_slowly(kernel, context);
  }

  struct Whole {
    std::size_t image;
    cuda::Module module;
  };

  Whole load_whole(Context& user, driver::Compiler compiler = driver::Compiler::loader);

  /// Forces a target for one module, or with none given for all.
  /// Throws, changing nothing, if variables would be lost.
  static void set_target(ModuleState* module, std::optional<image::Target> target);

 private:
  /// One image in one context. It stays until the module goes, since another thread may be launching from it.
  struct Instance {
    Instance(Context& where, std::size_t which) : context(where), image(which) {}

    Context& context;
    std::size_t image;
    std::string rejection;  ///< the driver's
    cuda::Status rejection_status{};
    OwnedModule whole;
    std::vector<OwnedModule> pieces;  ///< single kernels, compiled before the whole
    std::size_t piece_bytes = 0;
    std::map<const KernelState*, LoadedKernel> kernels;
  };

  LoadedKernel& load_kernel_slowly(KernelState& kernel, Context& context);
  Instance& instance(Context& context, std::size_t image);
  bool try_whole(Instance& instance, driver::Compiler compiler);
  cuda::Module try_piece(Instance& instance, const std::string& symbol);
  image::Machine machine_of(const Context& context, std::optional<image::Target> forced) const;
  void check_retargeting(std::optional<image::Target> forced);

  /// Offers `accept` the images that can run, best first, until it takes one.
  template <class Accept>
  Instance& choose(Context& context, const Accept& accept);
  [[noreturn]] void fail_no_image(Context& context, const image::Machine& machine);
  [[noreturn]] void fail_absent(const image::Kernel& kernel, std::size_t image) const;

  const image::Table table_;
  std::vector<std::unique_ptr<KernelState>> kernels_;
  KernelNames names_{table_};
  ParsedImages parsed_{table_};
  Substitute substitute_;

  std::mutex mutex_;
  std::optional<image::Target> own_target_;
  std::list<Instance> instances_;
};

/// What a Module points to once it has been used.
struct ModuleHandle {
  std::shared_ptr<ModuleState> state;
};

}  // namespace ptxbind::detail

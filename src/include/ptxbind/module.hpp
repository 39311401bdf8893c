// Modules and their kernels, for choosing and checking at run time.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <ptxbind/argument.hpp>
#include <ptxbind/export.hpp>
#include <ptxbind/launch.hpp>

namespace ptxbind {

class Kernel;

namespace detail {
class ModuleState;
struct ModuleHandle;

/// The name in the CUDA source of a generated mirror, or of the one in device memory. Empty for other types.
template <class T>
constexpr std::string_view mirror_name(const T* value) {
  if constexpr (requires { ptxbind_source_name(value); }) return ptxbind_source_name(value);
  return {};
}
template <template <class> class Memory, class T>
  requires std::is_convertible_v<Memory<T>&, Ptr<const void>>
constexpr std::string_view mirror_name(const Memory<T>* /*memory*/) {
  return mirror_name(static_cast<const std::remove_all_extents_t<T>*>(nullptr));
}
}  // namespace detail

/// One compiled form of a module.
struct ImageInfo {
  std::string target;         ///< `sm_90a`
  std::string format;         ///< `ptx` or `cubin`
  std::string oldest_driver;  ///< as a CUDA version: `11.8`
};

/// The kernels and variables of one source file. Copies are the same module.
/// It is loaded into a context when first used there.
class PTXBIND_API Module {
 public:
  /// Over a generated table, which is not read before first use.
  constexpr explicit Module(std::string_view table) : table_(table) {}

  /// @{
  /// The copy is the same module.
  Module(const Module& other);
  Module& operator=(const Module& other);
  /// @}

  ~Module();

  /// From PTX text. Its parameters are checked for count, width and kind.
  static Module from_ptx(std::string_view text, std::string_view name = "ptx");

  std::string name() const;  ///< the stem of its source file, or the name that from_ptx() was given
  std::vector<ImageInfo> images() const;  ///< all that it holds, whether they run here or not

  /// The image that runs in the current context. Loads the module.
  ImageInfo image() const;

  std::vector<Kernel> kernels() const;  ///< all its kernels

  /// Whether it has a kernel of that name.
  bool contains(std::string_view name) const;

  /// By its name in the source (`fluid::advect<float, 3>`, an overload with its parameters) or in the PTX.
  Kernel kernel(std::string_view name) const;

  /// What generated wrappers call.
  template <class... Args>
  [[gnu::always_inline]] void launch(std::size_t kernel, const Launch& launch, Args&&... args) const {
    const std::array<Argument, sizeof...(Args)> arguments{Argument(std::forward<Args>(args))...};
    launch_arguments(kernel, launch, arguments);
  }

  /// The same, once the arguments have been converted.
  PTXBIND_HOT_CALL void launch_arguments(std::size_t index, const Launch& launch,
                                         std::span<const Argument> arguments) const;

  /// @{
  /// What Variable calls. `bytes` must be the variable's size.
  void write_variable(std::string_view name, const void* from, std::size_t bytes) const;
  void write_variable(std::string_view name, const void* from, std::size_t bytes, Queue queue) const;
  void read_variable(std::string_view name, void* to, std::size_t bytes) const;
  /// @}

 private:
  friend struct detail::Internals;

  explicit Module(std::shared_ptr<detail::ModuleState> state);
  const std::shared_ptr<detail::ModuleState>& state() const;

  std::string_view table_;
  mutable std::atomic<detail::ModuleHandle*> handle_{nullptr};
};

/// A parameter of a kernel.
struct ParameterInfo {
  std::string name;      ///< as in the source, or else as in the PTX
  std::string spelling;  ///< `const float*`
  ValueType type;        ///< what an argument is checked against
  ValueType element;     ///< of a pointer
};

/// What a loaded kernel needs and allows.
struct KernelResources {
  int max_block_threads = 0;            ///< the largest block that it can run in
  int registers = 0;                    ///< for each thread
  std::size_t static_shared_bytes = 0;  ///< for each block
  std::size_t local_bytes = 0;          ///< for each thread
};

/// A kernel whose arguments are checked when it is called. It keeps its module alive.
class PTXBIND_API Kernel {
 public:
  /// Programs get one from Module::kernel().
  Kernel(const Module& module, std::size_t index) : module_(module), index_(index) {}

  std::string name() const;                         ///< as the source spells it
  std::vector<ParameterInfo> parameters() const;    ///< in their order
  const Module& module() const { return module_; }  ///< the one that holds it

  /// The image that runs in the current context. This and the next three load the kernel there.
  ImageInfo image() const;
  KernelResources resources() const;  ///< its registers, memory and largest block

  /// The block size that keeps most of its threads resident.
  int best_block_size(Count shared_bytes = 0) const;

  /// How many such blocks the whole device holds at once: the limit of a cooperative launch.
  int resident_blocks(Count block_threads, Count shared_bytes = 0) const;

  /// Launches it. Throws if the arguments do not suit the parameters.
  template <class... Args>
  void operator()(const Launch& launch, Args&&... args) const {
    check_mirrors<std::remove_cvref_t<Args>...>();
    module_.launch(index_, launch, std::forward<Args>(args)...);
  }

  /// The same with arguments that are put together at run time. They tell only the size of a struct.
  void launch(const Launch& launch, std::span<const Argument> arguments) const {
    module_.launch_arguments(index_, launch, arguments);
  }

 private:
  friend struct detail::Internals;
  friend class BakedKernel;

  template <class... Args>
  void check_mirrors() const {
    if constexpr (!(detail::mirror_name(static_cast<Args*>(nullptr)).empty() && ...))
      check_struct_names({detail::mirror_name(static_cast<Args*>(nullptr))...});
  }
  void check_struct_names(std::initializer_list<std::string_view> names) const;

  Module module_;
  std::size_t index_;
};

/// Forces an image such as `sm_80` for all modules, over PTXBIND_TARGET; an empty name lifts that.
/// Throws, changing nothing, if it would reload a module and so lose its variables.
PTXBIND_API void set_target(std::string_view target);

/// The same for one module, over the setting for all.
PTXBIND_API void set_target(const Module& module, std::string_view target);

/// Whether preload() waits for the compiler.
enum class Preload : bool { now, in_background };

/// Compiles and loads every generated module of the program for the current device, on all cores.
/// Modules that cannot run there are left to report that when they are used.
PTXBIND_API void preload(Preload when = Preload::now);

/// The same for the given modules.
PTXBIND_API void preload(std::span<const Module> modules, Preload when = Preload::now);

namespace detail {

/// Makes a generated module known to preload() while its code is in the process.
/// It does not touch the driver.
class PTXBIND_API Registration {
 public:
  explicit Registration(const Module& module);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

 private:
  const Module* module_;
};

}  // namespace detail
}  // namespace ptxbind

#include "dispatch/kernel_details.hpp"

#include <algorithm>
#include <memory>
#include <mutex>

#include "dispatch/background.hpp"
#include "driver/jit.hpp"
#include "ir/analysis/index_values.hpp"
#include "ir/passes/contraction.hpp"
#include "ir/ssa/lift.hpp"

namespace ptxbind::detail {
namespace {

std::map<std::string, std::uint64_t> variable_addresses(const ir::Closure& closure, Context& context,
                                                        cuda::Module module) {
  std::map<std::string, std::uint64_t> addresses;
  for (const ir::Variable* variable : closure.variables) {
    if (!ir::has_state(*variable) || ir::type_size(variable->type) == 0) continue;
    const ContextScope scope(context);
    const driver::RelaxedCapture relaxed;
    cuda::Address address = 0;
    std::size_t bytes = 0;
    if (driver::api().cuModuleGetGlobal.attempt(&address, &bytes, module, variable->name.c_str()) ==
        cuda::Status::success)
      addresses[variable->name] = address;
  }
  return addresses;
}

class RoundingMemo {
 public:
  explicit RoundingMemo(Context& context) : context_(context) {}

  ir::Result<ir::Program> settle(const ir::Program& program) {
    const std::lock_guard lock(mutex_);
    if (!settled_)
      settled_ = ir::settle_rounding(program, [this](const auto& texts) { return compile(texts); });
    return *settled_;
  }

 private:
  std::vector<std::string> compile(const std::vector<std::string>& texts) const {
    std::vector<std::string> codes(texts.size());
    for_each_in_parallel(context_, texts.size(), [&](std::size_t i) {
      if (driver::is_off_limits()) return;
      const ContextScope scope(context_);
      codes[i] = driver::compile(texts[i]).machine_code;
    });
    return codes;
  }

  Context& context_;
  std::mutex mutex_;
  std::optional<ir::Result<ir::Program>> settled_;
};

}  // namespace

std::vector<ir::Constant> sizes_in_structs(const ir::Program& program, const Signature& signature) {
  const std::vector<image::Parameter>& parameters = signature.kernel().parameters;
  const auto is_struct = [](const image::Parameter& each) {
    return each.type.kind == ValueType::Kind::record;
  };
  if (std::ranges::none_of(parameters, is_struct)) return {};
  std::vector<ir::Constant> sizes = ir::find_index_arguments(program);
  std::erase_if(sizes, [&](const ir::Constant& size) {
    const auto [parameter, offset] = size.slot;
    const auto overlaps = [&](const ir::Slot& pointer) {
      return pointer.parameter == size.slot.parameter && pointer.offset < size.slot.offset + size.size &&
             size.slot.offset < pointer.offset + sizeof(cuda::Address);
    };
    return parameter >= parameters.size() || !is_struct(parameters[parameter]) ||
           offset + size.size > parameters[parameter].type.size ||
           std::ranges::any_of(signature.pointer_slots(), overlaps);
  });
  return sizes;
}

KernelDetails find_details(const ParsedPtx& ptx, const std::string& symbol, const Signature& signature,
                           Context& context, cuda::Module module, const KernelDetails* known) {
  const auto find_sizes = [&] {
    const ir::Result<ir::Program> program = ir::lift(ptx.index, symbol);
    return program ? sizes_in_structs(*program, signature) : std::vector<ir::Constant>();
  };
  const auto memo = std::make_shared<RoundingMemo>(context);
  return {variable_addresses(ptx.index.closure(ptx.index.kernel(symbol)), context, module),
          known != nullptr ? known->struct_sizes : find_sizes(),
          [memo](const ir::Program& program) { return memo->settle(program); }};
}

}  // namespace ptxbind::detail

// Checks PTX as a driver's compiler would, and gives its variables their memory.
#pragma once

#include <memory>
#include <string_view>

#include "sim/driver/driver.hpp"

namespace ptxbind::sim {

/// Throws the status with which a real driver would refuse the text on this context's device.
std::shared_ptr<const ir::Module> check_ptx(const Driver& driver, const Context& context,
                                            std::string_view text);

cuda::Module load(Driver& driver, Context& context, std::shared_ptr<const ir::Module> ptx);
void unload(Driver& driver, cuda::Module handle);

}  // namespace ptxbind::sim

#pragma once

#include "opt/schedule.hpp"

namespace ptxbind::detail {

/// Under PTXBIND_DUMP=DIR, writes the kernel there as a `.ptx` file, and its log beside it. Throws if it
/// cannot.
void dump_if_asked(const opt::RewrittenKernel& kernel, std::string_view title);

}  // namespace ptxbind::detail

#pragma once

#include "opt/schedule.hpp"

namespace ptxbind::detail {

/// Makes the folder that PTXBIND_DUMP names, if any, or throws.
void prepare_dump_folder();

/// Under PTXBIND_DUMP=DIR, writes the kernel there as a `.ptx` file, and its log beside it.
/// Throws if it cannot.
void dump_if_asked(const opt::RewrittenKernel& kernel, std::string_view title);

}  // namespace ptxbind::detail

#include <ptxbind/kernels.hpp>

bool ptxbind::bundled::has_families() { return true; }

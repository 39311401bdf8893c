#include "binary.cuh"

INSTANTIATE(add);
INSTANTIATE(sub);
INSTANTIATE(mul);
INSTANTIATE(div);

__global__ void init(int* out) { *out = VALUE; }

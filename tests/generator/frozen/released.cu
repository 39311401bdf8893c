// released.h and released.c are this file as the first release wrote it. Never generate them again: they stand
// for what users have checked in.
struct Pair {
  int first, second;
};

__global__ void assign(Pair* out, Pair value, size_t offset) { out->second = value.first + offset; }

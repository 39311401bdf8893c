/// The target that this image was compiled for, with 1 added for `f` and 2 for `a`.
__global__ void report_arch(int* out) {
  *out = __CUDA_ARCH__;
#if defined(__CUDA_ARCH_SPECIFIC__)
  *out += 2;
#elif defined(__CUDA_ARCH_FAMILY_SPECIFIC__)
  *out += 1;
#endif
}

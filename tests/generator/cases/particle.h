// A header that host code and kernels share.
#pragma once

namespace md {
enum class Species : short { argon = 18 };

class Particle {
 public:
  Particle(float x, int id) : position{x, 0, 0}, id_(id) {}
#ifdef __CUDACC__
  __device__ int id() const { return id_; }
#endif

#ifdef HOST_DISAGREES
  Species species = Species::argon;
  float position[3];
#else
  float position[3];
  Species species = Species::argon;
#endif

 private:
  int id_;
};
}  // namespace md

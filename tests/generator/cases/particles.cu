#include "particle.h"

struct Window {
  md::Species wanted;
  float from;
};

__global__ void identify(int* out, const md::Particle* all, md::Particle extra, Window window) {
  *out = all[1].species == window.wanted && all[1].position[0] > window.from ? all[1].id() : extra.id();
}

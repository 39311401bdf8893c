// Molecular dynamics of a Lennard-Jones crystal, with fixed lists of neighbours.
#define NEIGHBOURS 6

struct System {
  int count;
  float box, dt, epsilon, sigma2;
};

__global__ void build_lattice(float4* position, int* neighbours, int side, float spacing) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int count = side * side * side;
  if (i >= count) return;
  position[i] =
      make_float4(spacing * (i % side), spacing * (i / side % side), spacing * (i / side / side), 1.0f);
  for (int axis = 0, stride = 1; axis < 3; axis++, stride *= side) {
    int at = i / stride % side;
    neighbours[2 * axis * count + i] = i + ((at + 1) % side - at) * stride;
    neighbours[(2 * axis + 1) * count + i] = i + ((at + side - 1) % side - at) * stride;
  }
}

__global__ void kick(float4* velocity, const float4* force, System s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  float4 v = velocity[i], f = force[i];
  v.x += 0.5f * s.dt * f.x;
  v.y += 0.5f * s.dt * f.y;
  v.z += 0.5f * s.dt * f.z;
  velocity[i] = v;
}

__global__ void drift(float4* position, const float4* velocity, System s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  float4 p = position[i], v = velocity[i];
  position[i] = make_float4(p.x + s.dt * v.x, p.y + s.dt * v.y, p.z + s.dt * v.z, p.w);
}

__global__ void wrap(float4* position, System s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  position[i].x -= s.box * floorf(position[i].x / s.box);
  position[i].y -= s.box * floorf(position[i].y / s.box);
  position[i].z -= s.box * floorf(position[i].z / s.box);
}

__global__ void pair_forces(float4* force, const float4* position, const int* neighbours, System s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  float4 p = position[i], f = make_float4(0, 0, 0, 0);
  float inverse_box = 1.0f / s.box;
  for (int k = 0; k < NEIGHBOURS; k++) {
    float4 q = position[neighbours[k * s.count + i]];
    float dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z;
    dx -= s.box * rintf(dx * inverse_box);
    dy -= s.box * rintf(dy * inverse_box);
    dz -= s.box * rintf(dz * inverse_box);
    float inverse_r2 = 1.0f / (dx * dx + dy * dy + dz * dz);
    float r2 = s.sigma2 * inverse_r2, r6 = r2 * r2 * r2;
    float scale = 24.0f * s.epsilon * r6 * (2.0f * r6 - 1.0f) * inverse_r2;
    f.x += scale * dx;
    f.y += scale * dy;
    f.z += scale * dz;
    f.w += 2.0f * s.epsilon * r6 * (r6 - 1.0f);
  }
  force[i] = f;
}

// A Langevin thermostat, whose random kicks come from a hash of the particle and the step.
__global__ void thermostat(float4* velocity, float damping, float strength, unsigned step, System s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  unsigned bits = (i + step * 0x9e3779b9u) * 0x85ebca6bu;
  bits = (bits ^ bits >> 15) * 0xc2b2ae35u;
  float4 v = velocity[i];
  v.x = damping * v.x + strength * ((bits >> 2 & 1023) / 1023.0f - 0.5f);
  v.y = damping * v.y + strength * ((bits >> 12 & 1023) / 1023.0f - 0.5f);
  v.z = damping * v.z + strength * ((bits >> 22) / 1023.0f - 0.5f);
  velocity[i] = v;
}

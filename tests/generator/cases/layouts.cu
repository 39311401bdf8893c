// Types that are hard to mirror. Each kernel reports what it was given.
#include "common.cuh"

namespace solid {
struct Cell {
  double density;
};
struct Lattice {
  enum Basis { cubic = -1, hexagonal = 40000 };
  struct Site {
    short spin;
  };
  Basis basis;
  Site sites[2];
};
}  // namespace solid

namespace liquid {
struct Cell {
  char phase;
  int count;
};
}  // namespace liquid

__global__ void namesakes(double* out, solid::Cell a, liquid::Cell b, solid::Lattice lattice,
                          solid::Lattice::Site site) {
  out[0] = a.density;
  out[1] = b.count;
  out[2] = lattice.basis;
  out[3] = lattice.sites[1].spin + site.spin;
}

struct Header {
  __host__ __device__ Header() {}
  int length;
  char kind;
};
struct Marker {};
struct Message : Header, Marker {
  char priority;  // lies in the padding of Header
  __device__ int hidden() const { return secret.count; }

 private:
  liquid::Cell secret;
};

struct Flags {
  unsigned low : 5;
  unsigned : 0;
  int negative : 7;
  unsigned long long wide : 45;
  bool set : 1;
};

#pragma pack(push, 2)
struct Wire {
  char tag;
  double value;
  unsigned bits : 19;
  float* target;
};
#pragma pack(pop)

struct alignas(64) Line {
  char first;
  alignas(32) short second;
};

struct Variant {
  int which;
  union {
    struct {
      short left, right;
    };
    struct {
      const float* data;
      int size;
    };
    double real;
  };
  struct {
    char letters[3];
  } words[2];
};

extern "C" __global__ void odd_layouts(long long* out, Message message, Flags flags, Wire wire, Line line,
                                       Variant variant) {
  out[0] = message.length + message.kind + message.priority + message.hidden();
  out[1] = flags.negative;
  out[2] = flags.wide + flags.low + flags.set;
  out[3] = wire.value + wire.bits;
  out[4] = line.second;
  out[5] = variant.right + variant.words[1].letters[2];
  *wire.target = 8;
}

#ifndef PORTABLE_ONLY  // NVRTC lays these out differently
#pragma pack(push, 1)
struct Straddling {
  unsigned char nibble : 4;
  unsigned char whole : 8;
};
#pragma pack(pop)

struct Overlapping {
  [[no_unique_address]] Marker marker;
  [[no_unique_address]] Header header;
  char in_padding;
};

__global__ void tight(int* out, Straddling bits, Overlapping bytes) {
  *out = bits.whole + bytes.header.kind + bytes.in_padding;
}
#endif

struct Inner {
  solid::Cell cell;
};
struct Outer : Inner {
  liquid::Cell cell;
};

namespace liquid {
extern "C" {
__device__ Cell spare;
}
}  // namespace liquid

extern "C" __global__ void hiding(double* out, const __grid_constant__ Line unused, Outer outer) {
  *out = outer.Inner::cell.density + outer.cell.count + liquid::spare.count;
}

// No kernel looks into these, so DWARF alone would leave them empty.
struct Leaf {
  float value;
};
struct Branch;
struct Tree {
  Branch* branches;
};
struct Branch {
  Tree* owner;
  Tuple<Branch*, 2> children;
  Leaf* leaves;
};
struct Undefined;
struct StartsLate {
  int : 9;
  short first;
};
struct Shape {
  __device__ virtual float area() const = 0;
};
__global__ void only_pointed_to(Tree*, const Undefined*, Shape*, StartsLate*) {}

struct Counted {
  __host__ __device__ Counted(const Counted& other) : copies(other.copies + 1) {}
  int copies;
};
__global__ void copies(Counted) {}
__global__ void refers(float&) {}

__constant__ Mesh mesh;
__constant__ float stencil[2][3];
__device__ const int fixed = 17;
namespace solid {
__device__ unsigned long long steps;
}

__global__ void use_variables(float* out) {
  out[0] = stencil[1][2] * mesh.weights[mesh.cells[2]];
  solid::steps += 2;
}

extern "C" __global__ void init(int* out, Mesh m, Tuple<short, 3> tuple) {
  *out = m.cells[0] + tuple.items[2];
}

// Defaults that a call or a struct may rely on.
template <class T, int Steps = 2>
__global__ void stride(T* out) {
  *out = Steps;
}
template __global__ void stride<int>(int*);
template __global__ void stride<int, 5>(int*);
template __global__ void stride<float, 5>(float*);

// The default stands on an earlier declaration, and depends on another argument.
template <class T, int Lanes, int Bytes = Lanes * sizeof(T)>
__global__ void lanes(T* out);
template <class T, int Lanes, int Bytes>
__global__ void __launch_bounds__(64) lanes(T* out) {
  *out = Bytes;
}
template __global__ void lanes<int, 3>(int*);
template __global__ void lanes<float, 3, 1>(float*);

template <class T, int... Extents>
__global__ void rank(T* out) {
  *out = sizeof...(Extents);
}
template __global__ void rank<int, 4, 4>(int*);

__global__ void shorter(int* out, int, int = 0) { *out = 1; }
__global__ void shorter(int* out, float) { *out = 2; }

enum class Filter : short { none, sharp = -3 };

struct Gain {
  float factor = 0.1F;
  bool on = true;
};

struct Mixer : Gain {
  long long offset = -(1LL << 40);
  Filter filter = Filter::sharp;
  const float* table = nullptr;
  Gain stages[3] = {{4, false}};
  float2 pan = {1, -1};
  union {
    char small;
    double real = 1.5;
  };
  struct {
    int x = 7;
  } corners[2];
  int plain;
};

struct Built {
  __host__ __device__ Built() : depth(-3), limit(__builtin_huge_valf()) {
#pragma unroll 1
    for (int& count : counts) count = 9;
  }
  int depth : 5;
  float limit;
  int counts[300];
};

int setting();
struct Unknowable {
  Unknowable() : first(setting()), rest{1, 2} {}
  int first;
  int rest[2];
};
struct Around {
  Unknowable inner;
  int last = 1;
};
struct Span {
  __device__ explicit Span(int count) : from(0), to(count) {}
  int from, to;
};

__device__ int latest;

__global__ void mix(int* out, Mixer mixer, Built built, const Around*, Span* span) {
  const Mixer fresh{};
  *out = (mixer.factor == fresh.factor) + (mixer.stages[2].factor == fresh.factor) + built.counts[299];
  *span = Span(latest = 6);
}

// Constructors whose arguments are not the members in order.
struct Size {
  Size() = default;
  __host__ __device__ Size(int rows, int columns) : width(columns), height(rows) {}
  int width, height;
};
struct Picture : Size {
  int depth;
};
union Bits {
  Bits() = default;
  __host__ __device__ Bits(float value) : real(value) {}
  int whole;
  float real;
};
template <class T>
struct Colour {
  Colour() = default;
  __host__ __device__ Colour(T grey) : channels{grey, grey} {}
  union {
    struct {
      T red, green;
    };
    T channels[2];
  };
};
struct Frame {
  Size outer;
  union {
    int flat[2];
    Size inner;
  };
};

__global__ void area(int* out, Size size, const Frame* frame, Picture picture, Bits bits,
                     Colour<int> colour) {
  *out = size.width * 10 + size.height + frame->inner.height + picture.depth + bits.whole + colour.green;
}
struct Extent {
  __host__ __device__ Extent(int w, int h) : width(w), height(h) {}
  int width, height;
};
__global__ void digits(int* out, Extent extent) { *out = extent.width * 10 + extent.height; }
__global__ void tallest(int* out, const Size rows[][2]) { *out = rows[0][1].height; }

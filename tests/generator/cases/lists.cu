// Constructors that only store their arguments in the members, in order, and others that are near misses.
#define BOTH __host__ __device__

namespace faithful {
struct Plain {
  BOTH Plain() {}
  BOTH Plain(float a, float b, float c) : x(a), y(b), z(c) {}
  float x, y, z;
};
struct Elements {
  BOTH Elements() {}
  BOTH Elements(float a, float b) { e[0] = a, e[1] = b; }
  float e[2];
};
struct Defaults {
  BOTH Defaults(float a = 0, float b = 1) : x(a), y(b) {}
  float x, y;
};
struct Nested {
  BOTH Nested(const Plain& a, float4 b, int2 c) : origin(a), colour(b), pixel(c) {}
  Plain origin;
  float4 colour;
  int2 pixel;
};
enum Mode { fast, exact };
class Private {
 public:
  BOTH Private(char tag, const float* table, Mode mode, bool on)
      : tag_(tag), table_(table), mode_(mode), on_(on) {}

 private:
  char tag_;
  const float* table_;
  Mode mode_;
  bool on_;
};
struct NoArguments {
  BOTH NoArguments() : a(1), b(2) {}
  int a, b;
};
struct FromVector {
  FromVector() = default;
  BOTH FromVector(float2 v) : x(v.y), y(v.x) {}
  BOTH FromVector(float a, float b) : x(a), y(b) {}
  float x, y;
};
template <class T>
struct Pair {
  BOTH Pair(T a, T b) : first(a), second(b) {}
  T first, second;
};
__global__ void use(Elements*, Defaults*, Nested*, Private*, NoArguments*, FromVector*, Pair<double>*) {}
}  // namespace faithful

namespace other {
struct Clamped {
  BOTH Clamped(int a, int b) : x(a), y(b == 12345 ? 0 : b) {}
  int x, y;
};
struct Converted {
  BOTH Converted(int a, int b) : x(a), y(b) {}
  float x, y;
};
struct FillsRest {
  BOTH FillsRest() {}
  BOTH FillsRest(int first) : a(first), b(7) {}
  int a, b;
};
struct Overloaded {
  BOTH Overloaded(float a, float b) : x(a), y(b) {}
  BOTH Overloaded(int a, int b) : x(a / 255.0F), y(b / 255.0F) {}
  float x, y;
};
struct Repeated {
  BOTH Repeated() {}
  BOTH Repeated(float both) : x(both), y(both) {}
  BOTH Repeated(float a, float b) : x(a), y(b) {}
  float x, y;
};
struct Swapped {
  template <class U>
  BOTH Swapped(U a, U b) : x(b), y(a) {}
  int x, y;
};
__global__ void use(Clamped*, Converted*, FillsRest*, Overloaded*, Repeated*, Swapped*) {}
}  // namespace other

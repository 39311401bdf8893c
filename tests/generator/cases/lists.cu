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
struct Ends {
  float power;
  Defaults colour;
};
struct NeedsBoth {
  BOTH NeedsBoth(Defaults a, Defaults b) : origin(a), direction(b) {}
  Defaults origin, direction;
};
struct Rows {
  BOTH Rows() {}
  BOTH Rows(float2 a, float2 b) : rows{a, b} {}
  BOTH Rows(const float* all) : rows{{all[0], all[1]}, {all[2], all[3]}} {}
  float2 rows[2];
};
__global__ void hold(Ends*, NeedsBoth*, Rows*) {}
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
struct TwoRivals {
  BOTH explicit TwoRivals(int a, int b) : x(a / 255.0F), y(b / 255.0F) {}
  BOTH explicit TwoRivals(unsigned a, unsigned b) : x(a / 255.0F), y(b / 255.0F) {}
  float x, y;
};
struct TemplateRival {
  BOTH TemplateRival(float a, float b) : x(a), y(b) {}
  template <class U>
  BOTH TemplateRival(U a, U b) : x(a / 255.0F), y(b / 255.0F) {}
  float x, y;
};
struct ByReference {
  BOTH ByReference(float2& a, float2& b) : from(b), to(a) {}
  float2 from, to;
};
__global__ void rivals(TwoRivals*, TemplateRival*, ByReference*) {}

// A mirror takes these lists too, with braces left out or added.
struct Sphere {
  BOTH Sphere(float r, float x, float y, float z) : centre(x, y, z), radius(r) {}
  faithful::Plain centre;
  float radius;
};
struct Diagonal {
  BOTH Diagonal() {}
  BOTH explicit Diagonal(float d) : rows{{d, 0}, {0, d}} {}
  float2 rows[2];
};
struct Transposed {
  BOTH Transposed(const float (&a)[4]) : m{a[0], a[2], a[1], a[3]} {}
  float m[4];
};
struct Light {  // In Light{1, 2} the 2 is the power.
  faithful::Defaults colour;
  float power;
};
struct Lamp {
  faithful::Ends light;
  int count;
};
__global__ void braces(Sphere*, Diagonal*, Transposed*, Light*, Lamp*) {}
__global__ void use(Clamped*, Converted*, FillsRest*, Overloaded*, Repeated*, Swapped*) {}
}  // namespace other

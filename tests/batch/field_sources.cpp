// Random kernels on fields, as people write them. None races with itself.
#include <fmt/core.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "field_kernels.hpp"
#include "support/test.hpp"

namespace ptxbind::test {
namespace {

constexpr const char* source_prelude = R"(
#include <cassert>
template <class T> __noinline__ __device__ T halved(T v) { return v / 2; }
__constant__ float weights[4] = {0.25f, 0.3f, -0.45f, 0.7f};
extern __shared__ __align__(8) unsigned char dynamic_cells[];
)";

constexpr const char* source_frame = R"(
extern "C" __global__ void {8} {0}({1}* {2} out, {1}* {2} a, {1}* {2} b, int width, int height, float scale) {{
  using T = {1};
  using I = {3};
  constexpr int C = {4};
  const I nx = width, ny = height, n = nx * ny, t = threadIdx.x;
  const T s = {5};
  const auto at = [=](T* p, I i, int c) -> T& {{ return {6}; }};
  {7}
}}
)";

class SourceWriter {
  using Job = FieldKernel::Job;
  using Layout = FieldKernel::Layout;

 public:
  SourceWriter(std::mt19937& random, FieldScalar scalar, int components)
      : random_(random), scalar_(scalar), components_(components), has_planes_(chance(2)) {}

  FieldKernel write(std::string name, Job job) {
    constexpr const char* types[] = {"float", "double", "unsigned", "short", "unsigned char"};
    kernel_ = {.name = std::move(name), .job = job, .forbids_aliases = chance(6)};
    const std::string body = job == Job::edge                   ? edge()
                             : job >= Job::block_sum            ? sum()
                             : job == Job::stencil && chance(6) ? through_tile()
                                                                : sweep();
    kernel_.source =
        fmt::format(source_frame, kernel_.name, types[static_cast<int>(scalar_)],
                    kernel_.forbids_aliases ? "__restrict__" : "",
                    pick({"int", "int", "int", "unsigned", "size_t", "long"}), components_,
                    is_real() ? "scale" : "scale * 64",
                    has_planes_ != chance(12)
                        ? pick({"p[c * n + i]", "(p + c * n)[i]"})
                        : pick({"p[i * C + c]", "(p + i * C)[c]",
                                "((T*)__builtin_assume_aligned(p + i * C, sizeof(T) * (C & -C)))[c]"}),
                    body, chance(8) ? "__launch_bounds__(256)" : "");
    return kernel_;
  }

 private:
  bool is_real() const { return scalar_ <= FieldScalar::f64; }
  bool chance(unsigned in) { return random_() % in == 0; }
  std::string pick(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  /// A statement that updates `v` from an element. Numbers neither grow quickly nor become NaN.
  std::string mix(const std::string& element) {
    static const std::vector<std::string> reals{"v + s * (e - v)",
                                                "v * e + T(0.2)",
                                                "v - e * s",
                                                "v * s + e * T(0.4)",
                                                "(v + e) * T(0.5)",
                                                "v * e",
                                                "e * s",
                                                "v + e",
                                                "e - v",
                                                "v / (1 + e * e)",
                                                "sqrt(fabs(v)) * e",
                                                "fmin(v, e)",
                                                "v > e ? v * s : e + s",
                                                "-e",
                                                "e",
                                                "exp(-v * v) - e * s",
                                                "weights[c] * e + weights[3] * v",
                                                "v * s + e / nx",
                                                "rsqrt(1 + e * e) * v",
                                                "2 * v * e",
                                                "s * s * e + v",
                                                "1 / (1 + fabs(e))",
                                                "fma(v, s, e)",
                                                "v * s + T(0.1) * (i % 5)",
                                                "v * (s / 3) - e * (1 - s)"};
    static const std::vector<std::string> integers{
        "v + e",     "v * 3u + e", "v ^ (e + s)", "(v >> 1) + e", "e > v ? e - v : v + s", "e",
        "v + e / 7", "v + e % nx", "v + e / nx",  "v + e + i",    "v + (e & 1 ? nx : ny)"};
    static const std::vector<std::string> rarities{
        "v = halved(v) + e;",
        "T own[3] = {v, e, s}; own[i % 3] += e; v = own[(i + ny) % 3];",
        "for (int k = unsigned(int(e * 9)) % 3; k > 0; --k) v = v * s + e;",
        "assert(t < n + 256); v = e - v;",
        "switch (i % 4) { case 0: v = e; break; case 1: v *= s; break; case 3: v -= e; }",
        "v = 9 * __sinf(e) * s;",
        "v = v * powf(fabsf(e), 0.5f) / (1 + fabsf(e));"};
    if (chance(20)) return "{ const T e = " + element + "; " + pick(rarities) + " }\n";
    return "{ const T e = " + element + "; v = " + pick(is_real() ? reals : integers) + "; }\n";
  }

  std::string test_of_data() const { return is_real() ? "v < T(0.25)" : "(v & 3) == 0"; }

  /// Reads another thread's element of `a`.
  std::string mix_neighbour() {
    if (chance(4)) {
      const auto [test, index] = std::vector<std::pair<std::string, std::string>>{
          {"x > 0", "i - 1"},
          {"x + 1 < nx", "i + 1"},
          {"y > 0", "i - nx"},
          {"y < ny - 1", "i + nx"},
          {"unsigned(i - 2) < unsigned(n)", "i - 2"}}[random_() % 5];
      return chance(2) ? "if (" + test + ") " + mix("at(a, " + index + ", c)")
                       : mix(test + " ? at(a, " + index + ", c) : s");
    }
    if (chance(12))
      return pick({"", "\n#pragma unroll 1\n"}) + "for (int k = -1; k <= 1; ++k) " +
             mix("at(a, y * nx + (x + nx + k) % nx, c)");
    const std::string index = is_inner_ ? pick({"i + 1", "i - 1", "i + nx", "i - nx", "(y - 1) * nx + x + 1"})
                                        : pick({"x == 0 ? i : i - 1",
                                                "y * nx + min(int(x) + 1, int(nx) - 1)",
                                                "max(int(y) - 1, 0) * nx + x",
                                                "y * nx + (x + 1) % nx",
                                                "(i + nx) % n",
                                                "x == 0 ? i + nx - 1 : i - 1",
                                                "n - 1 - i",
                                                "x * ny + y",
                                                "0",
                                                "y * nx",
                                                "i / 2",
                                                "(i ^ 1) < n ? i ^ 1 : i",
                                                "(y + ny - 1) % ny * nx + x",
                                                "(unsigned char)(i + 200) % n",
                                                "(i + 1) & 7",
                                                "i & ~3",
                                                "unsigned(i * 2654435761u) % unsigned(n)",
                                                "y * nx + abs(int(x) - 1)",
                                                "min(unsigned(i - 1), unsigned(n - 1))",
                                                "unsigned(int(v * 64)) % unsigned(n)"});
    if (chance(10)) return mix("__ldg(&at(a, " + index + ", c))");
    return mix("at(a, " + index + (chance(8) ? ", (c + 1) % C)" : ", c)"));
  }

  std::string store() {
    switch (random_() % 20) {
      case 0:
        return "if (" + test_of_data() + ") at(out, i, c) = v;";
      case 1:
        return "if (" + test_of_data() + ") continue; at(out, i, c) = v;";
      case 2:
        return "at(out, i, c) -= v * s;";
      case 3:
        return "at(out, i, c) = v;" + mix("at(b, i, c)") + "at(out, i, c) = v;";
      case 4:
        return "if (" + test_of_data() + ") at(out, i, c) = s; else at(out, i, c) = v;";
      case 5:
        return scalar_ > FieldScalar::u32 || chance(2) ? "(volatile T&)at(out, i, c) = v;"
                                                       : "atomicAdd(&at(out, i, c), v);";
      case 6:
      case 7:
        kernel_.forbids_aliases |= kernel_.job == Job::stencil;
        return "at(out, i, c) = v;" + mix("at(b, i, c)") + "at(b, i, c) = v;" +
               (chance(3) ? mix("at(out, i, c)") + "at(out, i, c) = v;" : "");
      default:
        return "at(out, i, c) = v;";
    }
  }

  /// The work for the element at `x`, `y` and `i`. `skip` leaves it out.
  std::string cell(const std::string& skip) {
    std::string text;
    if (!is_inner_ && chance(kernel_.job == Job::stencil ? 3 : 10)) {
      is_inner_ = true;
      text = "if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1) " + skip;
    } else if (chance(12)) {
      text = "if (" + pick({"(x + y) % 2", "y >= ny / 2", "i == 3", "x > y"}) + ") " + skip;
    }
    text += kernel_.layout == Layout::boxes ? "for (int c = blockIdx.z, once = 1; once; once = 0) {"
                                            : "for (int c = 0; c < C; ++c) {";
    text += "T v = " + pick({"at(a, i, c);", "at(a, i, c);", "at(out, i, c);", "at(b, i, c);", "s;"});
    if (kernel_.job == Job::stencil) {
      for (auto count = 1 + random_() % 3; count > 0; --count) text += mix_neighbour();
    }
    for (auto count = random_() % 3; count > 0; --count)
      text += (chance(10) ? "if (" + test_of_data() + ") " : "") +
              mix(pick({"at(a, i, c)", "at(b, i, c)", "at(out, i, c)", "s",
                        chance(3) ? "at(i % 3 ? a : b, i, c)" : "at(a, i, c)"}));
    if (!carried_.empty() && chance(2)) text += carried_;
    return text + store() + "}";
  }

  std::string sweep() {
    const std::string along_x = "I(blockIdx.x) * blockDim.x + t";
    const std::string along_y = "blockIdx.y * blockDim.y + threadIdx.y";
    const std::string split =
        pick({"const I x = i % nx, y = i / nx;", "const I y = i / nx, x = i - y * nx;"});
    const std::string join = "const I i = y * nx + x;";
    kernel_.layout = static_cast<Layout>(chance(3) ? 0 : random_() % 9);
    is_inner_ = kernel_.layout == Layout::inner_tiles;
    carried_.clear();
    switch (kernel_.layout) {
      case Layout::row:
        if (chance(5)) {
          kernel_.elements_a_thread = 2 + random_() % 3;
          return fmt::format(
                     "constexpr int K = {}; for (int k = 0; k < K; ++k) {{ const I i = {}; if (i >= n) {};",
                     kernel_.elements_a_thread,
                     pick({"(" + along_x + ") * K + k", "(blockIdx.x * K + k) * blockDim.x + t"}),
                     pick({"break", "continue"})) +
                 split + cell("continue;") + "}";
        }
        return pick({"const I i = " + along_x + "; if (i >= n) return;",
                     "const I i = blockIdx.x * blockDim.x + threadIdx.x; if (i > n - 1) return;",
                     chance(2) ? "const I j = " + along_x + "; if (j >= n) return; const I i = " +
                                     pick({"n - 1 - j;", "(j + 5) % n;", "j % ny * nx + j / ny;",
                                           "(j ^ 1) < n ? j ^ 1 : j;", "j < 2 ? j + n - 2 : j - 2;",
                                           "j % 2 ? n / 2 - 1 - j / 2 : n / 2 + j / 2;"})
                               : "const I i = " + along_x + "; if (!(i < n)) return;"}) +
               split + cell("return;");
      case Layout::folded_row:
        return "const I i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + t; if (i < n) {" + split +
               cell("return;") + "}";
      case Layout::strided_row:
        return "const I first = " + along_x + ", all = gridDim.x * blockDim.x, share = (n + all - 1) / all;" +
               pick({"for (I i = first; i < n; i += all) {", "for (I i = first; i < n; i += all) {",
                     "for (int i = n - 1 - first; i >= 0; i -= all) {",
                     "for (T* p = out + first; p < out + n; p += all) { const I i = p - out;",
                     "for (I i = first * share; i != (first + 1) * share && i < n; ++i) {"}) +
               split + cell("continue;") + "}";
      case Layout::strided_tiles:
        return "for (I y = " + along_y + "; y < ny; y += gridDim.y * blockDim.y) for (I x = " + along_x +
               "; x < nx; x += gridDim.x * blockDim.x) {" + join + cell("continue;") + "}";
      case Layout::lines: {
        const bool goes_down = !chance(3);
        carried_ =
            goes_down ? "if (y > 0) " + mix("at(out, i - nx, c)") : "if (x > 0) " + mix("at(out, i - 1, c)");
        return fmt::format(
                   "const I {0} = {2}; if ({0} < n{0}) for (I k = 0; k < n{1}; ++k) {{ const I {1} = {3};",
                   goes_down ? 'x' : 'y', goes_down ? 'y' : 'x', along_x,
                   !chance(4)  ? "k"
                   : goes_down ? "ny - 1 - k"
                               : "nx - 1 - k") +
               join + cell("continue;") + "}";
      }
      case Layout::inner_tiles:
        return "const I x = 1 + " + along_x + ", y = 1 + " + along_y + "; if (x < nx - 1 && y < ny - 1) {" +
               join + cell("return;") + "}";
      default: {
        const bool is_transposed = kernel_.layout == Layout::transposed_tiles;
        return fmt::format("const I x = {}, y = {};", is_transposed ? along_y : along_x,
                           is_transposed ? along_x : along_y) +
               pick({"if (x >= nx || y >= ny) return;", "if (y >= ny) return; if (x >= nx) return;"}) + join +
               cell("return;");
      }
    }
  }

  std::string through_tile() {
    if (chance(2)) {
      kernel_.layout = Layout::tiles;
      return R"(__shared__ T tile[8][16]; const I u = threadIdx.y; constexpr int c = 0;
        const I x = blockIdx.x * blockDim.x + t, y = blockIdx.y * blockDim.y + u, i = y * nx + x;
        const bool is_in = x < nx && y < ny; T v = is_in ? at(a, i, c) : s;)" +
             pick({"{", "for (int k = 0; k < 2; ++k) {", "for (int k = 0; k < ny % 3; ++k) {",
                   "if (blockIdx.x != 1) {"}) +
             "__syncthreads(); tile[u][t] = v; __syncthreads();" + mix("tile[u][(t + 1) % blockDim.x]") +
             "if (u > 0) " + mix("tile[u - 1][t]") + "} if (is_in) at(out, i, c) = v;";
    }
    kernel_.block = 64;
    return R"(__shared__ T tile[66]; const I i = blockIdx.x * 64 + t; constexpr int c = 0;
      tile[t + 1] = i < n ? at(a, i, c) : s;
      if (t == 0) tile[0] = i > 0 ? at(a, i - 1, c) : s;
      if (t == 63) tile[65] = i + 1 < n ? at(a, i + 1, c) : s;
      __syncthreads(); if (i >= n) return; T v = tile[t];)" +
           mix("tile[t + 2]") + mix("at(b, i, c)") + "at(out, i, c) = v;";
  }

  std::string edge() {
    const auto [length, own, beside] =
        std::vector<std::array<std::string, 3>>{{"nx", "k", "i + nx"},
                                                {"nx", "(ny - 1) * nx + k", "i - nx"},
                                                {"ny", "k * nx", "i + nx - 2"},
                                                {"ny", "k * nx + nx - 1", "i - 1"},
                                                {"1", "n / 2", "i"}}[random_() % 5];
    return fmt::format(
               "const I k = blockIdx.x * blockDim.x + t, i = {}; "
               "if (k < {}) for (int c = 0; c < C; ++c) {{ T v = s;",
               own, length) +
           mix("at(out, " + beside + ", c)") + "at(out, i, c) = v; }";
  }

  /// Adds element `i` to `v`, or as a near miss one that another block has. Some also write to `b`.
  std::string add_element() {
    const std::string element =
        "at(a, " + (chance(6) ? pick({"n - 1 - i", "i > 0 ? i - 1 : i"}) : "i") + ", c)";
    return "for (int c = 0; c < C; ++c) { const T e = " + element + ";" +
           (is_maximum_ ? pick({"v = fmaxf(v, fabsf(e));", "v = fmaxf(e - s, v);",
                                "v = fmaxf(v, e * e + s * at(b, i, c));", "v = fmaxf(v, v * e + s);",
                                "v = fmaxf(v, e * (i % 7));"})
                        : pick({"v += e;", "v += e * e;", "v += e * at(b, i, c);", "v = e > v ? e : v;",
                                "v += e; at(b, i, c) = e * s;"})) +
           "}";
  }

  std::string sum() {
    if (kernel_.job == Job::grid_sum && chance(4)) {
      kernel_.layout = Layout::lines;
      is_maximum_ = false;
      if (chance(2))  // two sums that are kept in memory
        return "const I x = blockIdx.x * blockDim.x + t; if (x >= nx) return; for (I i = x; i < n; i += nx) "
               "{ constexpr int c = 0; T v = out[x];" +
               mix("a[i]") + "out[x] = v; v = b[x];" + mix(pick({"a[i]", "out[x]"})) + "b[x] = v; }";
      return "const I x = blockIdx.x * blockDim.x + t; if (x >= nx) return; T v = 0; for (I i = x; i < n; i "
             "+= nx) " +
             add_element() + "at(out, x, 0) = v / ny;";
    }
    is_maximum_ = scalar_ == FieldScalar::f32 && chance(kernel_.job == Job::grid_sum ? 1 + random_() % 2 : 8);
    std::string text = is_maximum_
                           ? pick({"T v = 0;", "T v = 0;", "T v = scale;", "T v = scale;", "T v = s - 0.4f;"})
                           : "T v = 0;";
    if (kernel_.job == Job::grid_sum) {
      kernel_.layout = Layout::strided_row;
      text +=
          chance(4)
              ? "const I share = (n + gridDim.x - 1) / gridDim.x;"
                "for (I i = blockIdx.x * share + t; i < n && i < (blockIdx.x + 1) * share; i += blockDim.x) "
              : "for (I i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x) ";
    } else {
      kernel_.elements_a_thread = 1 + random_() % 2;
      text += fmt::format(
          "for (I k = 0, i = blockIdx.x * blockDim.x * {0} + t; k < {0}; ++k, i += blockDim.x) if (i < n) ",
          kernel_.elements_a_thread);
    }
    return text + add_element() + tree();
  }

  std::string tree() {
    kernel_.block = chance(2) ? 64 << random_() % 3 : 0;
    kernel_.needs_shared = chance(3);
    const std::string text =
        fmt::format("const I W = {}; const auto f = [](T p, T q) -> T {{ return {}; }};",
                    kernel_.block != 0 ? std::to_string(kernel_.block) : "blockDim.x",
                    is_maximum_ && !chance(8) ? "fmaxf(p, q)"
                                              : pick({"p + q", "p + q", "p + q", "p - q",
                                                      is_real() ? "fmax(p, q)" : "p ^ q", "p < q ? q : p"})) +
        (kernel_.needs_shared ? "T* cells = (T*)dynamic_cells;" : "__shared__ T cells[256];");
    const std::string fill = "cells[t] = v; __syncthreads();";
    const std::string down = "for (I h = W / 2; h > 0; h /= 2)", up = "for (I h = 1; h < W; h *= 2)";
    const std::string halve = "if (t < h) cells[t] = f(cells[t], cells[t + h]);";
    const auto level = [](const std::string& work) { return "{" + work + "__syncthreads(); }"; };
    const std::string down_to_a_warp = fill + "for (I h = W / 2; h > 16; h /= 2)" + level(halve);
    const std::string in_a_warp = "for (int h = 16; h > 0; h /= 2)";
    const std::string shuffle = in_a_warp + "v = f(v, __shfl_down_sync(~0u, v, h));";
    const std::string levels =
        pick({fill + down + level(halve), fill + down + level(halve),
              fill + up + level("if (t % (2 * h) == 0) cells[t] = f(cells[t], cells[t + h]);"),
              fill + up + level("const I j = 2 * h * t; if (j < W) cells[j] = f(cells[j + h], cells[j]);"),
              fill + down + level("if (t < h) cells[t] = v = f(v, cells[t + h]);"),
              "cells[t] = v;" + down + "{ __syncthreads();" + halve + "}",
              down_to_a_warp + "if (t < 32) { volatile T* w = cells;" + in_a_warp +
                  "{ if (t < h) w[t] = f(w[t], w[t + h]); __syncwarp(); } }",
              down_to_a_warp + "if (t < 32) { v = cells[t];" + shuffle + "if (t == 0) cells[0] = v; }",
              shuffle + "if (t % 32 == 0) cells[t / 32] = v; __syncthreads();" +
                  "if (t == 0) for (I k = 1; k < W / 32; ++k) cells[0] = f(cells[0], cells[k]);"});
    if (is_maximum_)
      return text + levels + "if (t == 0) atomicMax((int*)out, __float_as_int(" +
             pick({"cells[0]", "fabsf(cells[0])", "fabsf(cells[0])", "1 - cells[0]"}) + "));";
    const std::string root = is_real() ? "cells[0] * T(0.01)" : "cells[0]";
    return text + levels +
           pick({"if (t == 0) out[blockIdx.x] = " + root + ";", "if (t == 0) out[blockIdx.x] = " + root + ";",
                 "if (t == 0) out[blockIdx.x] = " + root + " + s;",
                 "if (t == 0) out[blockIdx.x] += " + root + ";",
                 scalar_ == FieldScalar::u32 ? "if (t == 0) atomicAdd(out, cells[0]);"
                                             : "if (t == 0) out[blockIdx.x] = cells[0] / W;",
                 "__syncthreads(); const I i = blockIdx.x * W + t; if (i < n) out[i] = at(a, i, 0) - " +
                     root + ";"});
  }

  std::mt19937& random_;
  FieldScalar scalar_;
  int components_;
  bool has_planes_;
  FieldKernel kernel_;
  bool is_inner_ = false;
  bool is_maximum_ = false;
  std::string carried_;  // reads what the thread stored in its loop's previous round
};

Module compile_field_source(const std::string& source, const char* option) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "fields.cu", source);
  const Outcome nvcc =
      run({nvcc_path(), "-ptx", "-arch=sm_75", "-w", option, "fields.cu"}, {}, folder.path());
  INFO(nvcc.output);
  REQUIRE(nvcc.exit_code == 0);
  return Module::from_ptx(read_file(folder.path() / "fields.ptx"), "fields");
}

}  // namespace

std::vector<FieldKernels> cuda_field_kernels(std::mt19937& random, std::size_t count) {
  using Job = FieldKernel::Job;
  constexpr Job jobs[] = {Job::map,  Job::stencil, Job::map,     Job::block_sum,
                          Job::edge, Job::map,     Job::stencil, Job::grid_sum};
  const std::pair<FieldScalar, int> types[] = {
      {FieldScalar::f32, 1},
      {static_cast<FieldScalar>(random() % 2), 1 + random() % 4},
      {static_cast<FieldScalar>(1 + random() % 4), 1 + random() % 2}};
  std::string source = source_prelude;
  std::vector<std::vector<FieldKernel>> written;
  for (const auto& [scalar, components] : types) {
    SourceWriter writer(random, scalar, components);
    std::vector<FieldKernel>& kernels = written.emplace_back();
    for (std::size_t i = 0; i < count; ++i)
      source +=
          kernels
              .emplace_back(writer.write(fmt::format("f{}_{}", written.size(), i), jobs[i % std::size(jobs)]))
              .source;
  }
  const Module module = compile_field_source(source, random() % 4 == 0 ? "--use_fast_math" : "--fmad=true");
  std::vector<FieldKernels> families;
  for (std::size_t i = 0; i < written.size(); ++i)
    families.push_back({module, written[i], types[i].first, types[i].second});
  return families;
}

}  // namespace ptxbind::test

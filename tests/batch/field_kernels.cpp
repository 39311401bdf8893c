#include "field_kernels.hpp"

#include <string>

#include <fmt/core.h>

namespace ptxbind::test {
namespace {

using Job = FieldKernel::Job;
using Layout = FieldKernel::Layout;

constexpr const char* field_frame = R"(
.visible .entry f{}(.param .u64 out, .param .u64 a, .param .u64 b, .param .u32 nx, .param .u32 ny, .param .f32 s) {{
  .reg .pred %p, %q;
  .reg .b32 %nx, %ny, %n, %x, %y, %i, %j, %t, %u, %w, %tx, %bx, %width, %cell;
  .reg .f32 %s, %v, %e, %f;
  .reg .b64 %out, %a, %b, %at, %offset;
  {}
  ld.param.u64 %out, [out]; ld.param.u64 %a, [a]; ld.param.u64 %b, [b];
  cvta.to.global.u64 %out, %out; cvta.to.global.u64 %a, %a; cvta.to.global.u64 %b, %b;
  ld.param.u32 %nx, [nx]; ld.param.u32 %ny, [ny]; ld.param.f32 %s, [s];
  mul.lo.s32 %n, %nx, %ny;
  mov.u32 %tx, %tid.x; mov.u32 %bx, %ctaid.x; mov.u32 %width, %ntid.x;
  mad.lo.s32 %i, %bx, %width, %tx;
  {}
done:
  ret;
}})";

class FieldWriter {
 public:
  explicit FieldWriter(std::mt19937& random) : random_(random) {}

  std::string body(Job job, Layout layout, int elements_a_thread) {
    switch (job) {
      case Job::map:
        return place(layout) + region() + load("%v", "%a", "%i") + mix(pick({"%b", "%out", "%a"}), "%i") +
               store();
      case Job::stencil:
        return place(layout) + stencil();
      case Job::edge:
        return edge();
      case Job::block_sum:
        return block_elements(elements_a_thread) + tree();
      default:
        return strided_elements() + tree();
    }
  }

 private:
  bool chance(unsigned in) { return random_() % in == 0; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  static std::string address(const std::string& array, const std::string& index) {
    return fmt::format("mul.wide.s32 %offset, {}, 4; add.s64 %at, {}, %offset;\n", index, array);
  }

  static std::string load(const std::string& value, const std::string& array, const std::string& index) {
    return address(array, index) + fmt::format("ld.global.f32 {}, [%at];\n", value);
  }

  /// Updates %v from an element. No result is a NaN, and none grows quickly.
  std::string mix(const std::string& array, const std::string& index) {
    return load("%e", array, index) + pick({"sub.f32 %f, %e, %v; fma.rn.f32 %v, %f, %s, %v;",
                                            "sub.f32 %f, %v, %e; mul.rn.f32 %v, %f, 0f3EF00000;",
                                            "max.f32 %f, %v, %e; fma.rn.f32 %v, %f, %s, 0fBE000000;",
                                            "fma.rn.f32 %f, %e, %e, 0f3F800000; div.rn.f32 %v, %v, %f;"});
  }

  std::string store() {
    return (chance(8) ? "setp.lt.f32 %p, %v, 0f3DCCCCCD; @%p bra done;" : "") + address("%out", "%i") +
           "st.global.f32 [%at], %v;\n";
  }

  /// Sets %x, %y and %i, and sends away the threads outside the field.
  static std::string place(Layout layout) {
    if (layout == Layout::row)
      return "setp.ge.s32 %p, %i, %n; @%p bra done; rem.s32 %x, %i, %nx; div.s32 %y, %i, %nx;\n";
    const bool is_transposed = layout == Layout::transposed_tiles;
    return fmt::format(R"(mov.u32 {}, %i; mov.u32 %t, %tid.y; mov.u32 %u, %ctaid.y; mov.u32 %w, %ntid.y;
      mad.lo.s32 {}, %u, %w, %t; setp.ge.s32 %p, %x, %nx; setp.ge.s32 %q, %y, %ny; or.pred %p, %p, %q; @%p bra done;
      mad.lo.s32 %i, %y, %nx, %x;
)",
                       is_transposed ? "%y" : "%x", is_transposed ? "%x" : "%y");
  }

  static constexpr const char* interior =
      R"(setp.lt.s32 %p, %x, 1; @%p bra done; setp.lt.s32 %p, %y, 1; @%p bra done;
    sub.s32 %t, %nx, 1; setp.ge.s32 %p, %x, %t; @%p bra done; sub.s32 %t, %ny, 1; setp.ge.s32 %p, %y, %t; @%p bra done;
)";

  std::string region() { return chance(5) ? interior : ""; }

  std::string stencil() {
    const bool is_interior = chance(2);
    std::string text = (is_interior ? interior : "") + load("%v", pick({"%out", "%out", "%a", "%b"}), "%i");
    for (auto count = 1 + random_() % 2; count > 0; --count) {
      text += is_interior
                  ? pick({"add.s32 %j, %i, 1;", "sub.s32 %j, %i, 1;", "add.s32 %j, %i, %nx;",
                          "sub.s32 %j, %i, %nx;"})
                  : pick({"sub.s32 %j, %i, 1; max.s32 %j, %j, 0;", "add.s32 %j, %i, %nx; rem.s32 %j, %j, %n;",
                          "sub.s32 %j, %n, %i; sub.s32 %j, %j, 1;", "mad.lo.s32 %j, %x, %ny, %y;",
                          "mov.u32 %j, 2;"});
      text += mix("%a", "%j");
    }
    return text + store();
  }

  std::string edge() {
    const char* row = "setp.ge.s32 %p, %i, %nx; @%p bra done;";
    const char* column = "setp.ge.s32 %p, %i, %ny; @%p bra done; mul.lo.s32 %i, %i, %nx;";
    return (chance(2) ? row + pick({"add.s32 %j, %i, %nx;",
                                    "add.s32 %i, %i, %n; sub.s32 %i, %i, %nx; sub.s32 %j, %i, %nx;"})
                      : column + pick({"add.s32 %j, %i, 1;",
                                       "add.s32 %j, %i, %nx; sub.s32 %i, %j, 1; sub.s32 %j, %j, 2;"})) +
           load("%v", "%out", "%j") + "mul.rn.f32 %v, %v, %s;" + address("%out", "%i") +
           "st.global.f32 [%at], %v;";
  }

  /// Adds element %i, or as a near miss one that another block has. Some also overwrite it.
  std::string add_element() {
    const bool is_own = !chance(5);
    return (is_own
                ? "mov.u32 %j, %i;"
                : pick({"sub.s32 %j, %n, %i; sub.s32 %j, %j, 1;", "sub.s32 %j, %i, 1; max.s32 %j, %j, 0;"})) +
           load("%e", "%a", "%j") + "add.f32 %v, %v, %e;" +
           (chance(4) ? address("%b", "%i") + "st.global.f32 [%at], %e;" : "");
  }

  std::string block_elements(int count) {
    std::string text =
        fmt::format("mul.lo.s32 %t, %width, {}; mad.lo.s32 %i, %bx, %t, %tx; mov.f32 %v, 0f00000000;", count);
    for (int i = 0; i < count; ++i)
      text += "setp.ge.s32 %p, %i, %n; @%p bra summed;" + add_element() + "add.s32 %i, %i, %width;\n";
    return text + "summed:\n";
  }

  std::string strided_elements() {
    return "mov.f32 %v, 0f00000000; mov.u32 %u, %nctaid.x; setp.ge.s32 %p, %i, %n; @%p bra summed;\nagain:" +
           add_element() + "mad.lo.s32 %i, %u, %width, %i; setp.lt.s32 %p, %i, %n; @%p bra again;\nsummed:\n";
  }

  /// Sums the block's %v into out[block], by halves or by neighbours.
  std::string tree() {
    const std::string step =
        pick({"add.f32 %e, %e, %f;", "add.f32 %e, %e, %f;", "sub.f32 %e, %e, %f;", "max.f32 %e, %f, %e;"});
    const bool by_halves = chance(2);
    return fmt::format(
        R"(mov.u32 %cell, sums; mad.lo.s32 %cell, %tx, 4, %cell; st.shared.f32 [%cell], %v; bar.sync 0;
      {}
    level:
      {} @%p bra idle;
      mad.lo.s32 %t, %w, {}, %cell; ld.shared.f32 %e, [%cell]; ld.shared.f32 %f, [%t]; {} st.shared.f32 [%cell], %e;
    idle:
      bar.sync 0; {} @%p bra level;
      {} setp.ne.s32 %p, %tx, %t; @%p bra done;
      ld.shared.f32 %v, [%cell]; mul.rn.f32 %v, %v, 0f3C000000; {} st.global.f32 [%at], %v;
)",
        by_halves ? "shr.u32 %w, %width, 1;" : "mov.u32 %w, 1;",
        by_halves ? "setp.ge.u32 %p, %tx, %w;"
                  : "add.s32 %t, %tx, 1; shl.b32 %u, %w, 1; rem.u32 %t, %t, %u; setp.ne.s32 %p, %t, 0;",
        by_halves ? 4 : -4, step,
        by_halves ? "shr.u32 %w, %w, 1; setp.ne.s32 %p, %w, 0;"
                  : "shl.b32 %w, %w, 1; setp.lt.u32 %p, %w, %width;",
        chance(8)   ? "mov.u32 %t, 3;"
        : by_halves ? "mov.u32 %t, 0;"
                    : "sub.s32 %t, %width, 1;",
        address("%out", "%bx"));
  }

  std::mt19937& random_;
};

}  // namespace

FieldKernels ptx_field_kernels(std::mt19937& random, std::size_t count) {
  constexpr Job jobs[] = {Job::map,       Job::stencil, Job::edge, Job::map,
                          Job::block_sum, Job::stencil, Job::edge, Job::grid_sum};
  FieldWriter writer(random);
  std::string text = ".version 7.0\n.target sm_75\n.address_size 64\n";
  std::vector<FieldKernel> kernels;
  for (std::size_t i = 0; i < count; ++i) {
    const Job job = jobs[i % std::size(jobs)];
    const Layout layout = job <= Job::stencil    ? static_cast<Layout>(random() % 3)
                          : job == Job::grid_sum ? Layout::strided_row
                                                 : Layout::row;
    const int elements_a_thread = job == Job::block_sum && random() % 3 == 0 ? 2 : 1;
    kernels.push_back({fmt::format("f{}", i), job, layout, elements_a_thread});
    text += fmt::format(field_frame, i, job >= Job::block_sum ? ".shared .align 4 .b8 sums[512];" : "",
                        writer.body(job, layout, elements_a_thread));
  }
  return {Module::from_ptx(text, "fields"), kernels};
}

}  // namespace ptxbind::test

#include "ir/random_indices.hpp"

#include <bit>

#include <fmt/core.h>

namespace ptxbind::test {

const char* const thread_number = R"(
  mov.u32 %r2, %ctaid.y; mov.u32 %r3, %ntid.y; mov.u32 %r4, %tid.y; mad.lo.s32 %r5, %r2, %r3, %r4;
  mov.u32 %r2, %nctaid.x; mul.lo.s32 %r6, %r2, %width; mad.lo.s32 %r0, %r5, %r6, %i;
  mov.u32 %r2, %ctaid.z; mad.lo.s32 %r0, %r2, 64, %r0;
)";

namespace {

// The code keeps the row in %r5, the thread's number in %r0 and the index in %r1.
class Writer {
 public:
  Writer(std::mt19937& random, bool is_tame) : random_(random), is_tame_(is_tame) {}

  std::string code() {
    std::string text = thread_number + std::string("mov.u32 %r1, %r0;");
    if (below(4) == 0) text += rows_and_columns();
    for (int count = below(3); count > 0; --count) text += guard(pick({"%r0", "%r1", "%r1", "%i"})) + "\n";
    for (int count = below(is_tame_ ? 2 : 4); count > 0; --count) text += step() + "\n";
    text += uses(0);
    return text;
  }

  static constexpr std::string_view use = "USE";

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  int near(int number) { return number + pick({0, 0, 0, 1, -1}); }
  std::string label() { return fmt::format("l{}", ++labels_); }
  char sign() { return "ssu"[below(3)]; }

  std::string test(const std::string& value) {
    const char* relation = pick({"ge", "ge", "gt", "lt", "le", "eq", "ne"});
    const std::string limit =
        relation[0] == 'g' ? pick({"%n", "%n", "40", "7"}) : pick({"0", "1", "3", "-1"});
    return fmt::format("setp.{}.{}32 %p1, {}, {};", relation, sign(), value, limit);
  }

  std::string guard(const std::string& value) {
    std::string text = test(value);
    if (below(4) == 0) {
      text += "not.pred %p2, %p1;" + test("%r0") + fmt::format("{}.pred %p1, %p1, %p2;", pick({"and", "or"}));
    }
    return text + pick({"@%p1 bra done;", "@%p1 bra done;", "@%p1 ret;", "@!%p1 bra done;"});
  }

  std::string rows_and_columns() {
    const int width = pick({5, 7, 12, 16});
    return fmt::format("setp.ge.s32 %p1, %i, {}; @%p1 bra done; mad.lo.s32 %r1, %r5, {}, %i;", near(width),
                       width);
  }

  // %r2 = %r1 / divisor, in one of the ways that compilers write it.
  std::string quotient(int divisor) {
    const int shift = std::bit_width<unsigned>(divisor - 1);
    const auto magic = [&](int bits) {
      return (std::int64_t{1} << bits) / divisor + 1 - (below(8) == 0 ? 2 : 0);
    };
    switch (below(6)) {
      case 0:
        return fmt::format(
            "mul.hi.s32 %r2, %r1, {}; add.s32 %r2, %r2, %r1; shr.u32 %r3, %r2, 31; shr.s32 %r2, %r2, {};"
            "add.s32 %r2, %r2, %r3;",
            static_cast<std::int32_t>(magic(31 + shift)), shift - 1);
      case 1:
        return fmt::format("mul.wide.u32 %d1, %r1, {}; shr.u64 %d1, %d1, {}; cvt.u32.u64 %r2, %d1;",
                           magic(30 + shift), 30 + shift);
      case 2:
        return fmt::format(
            "mul.hi.u32 %r2, %r1, {}; sub.s32 %r3, %r1, %r2; shr.u32 %r3, %r3, 1; add.s32 %r2, %r3, %r2;"
            "shr.u32 %r2, %r2, {};",
            static_cast<std::uint32_t>(magic(32 + shift)), shift - 1);
      case 3:
        return fmt::format(
            "cvt.s64.s32 %d1, %r1; and.b64 %d2, %d1, -4294967296; setp.eq.s64 %p1, %d2, 0; @%p1 bra {0};"
            "div.s64 %d3, %d1, {2}; bra {1}; {0}: cvt.u32.u64 %r2, %d1; div.u32 %r2, %r2, {2};"
            "cvt.u64.u32 %d3, %r2; {1}: cvt.u32.u64 %r2, %d3;",
            label(), label(), divisor);
      default:
        return fmt::format("div.{}32 %r2, %r1, {};", is_tame_ ? 's' : sign(), divisor);
    }
  }

  // Splits the index into a row and a column, and joins them with another pitch or the other way round.
  std::string split() {
    const int width = pick({3, 7, 10, 16});
    std::string text = quotient(width);
    text += below(2) == 0 ? fmt::format("rem.s32 %r3, %r1, {};", width)
                          : fmt::format("mad.lo.s32 %r3, %r2, -{}, %r1;", width);
    return text + (below(4) == 0 ? fmt::format("mad.lo.s32 %r1, %r3, {}, %r2;", near(127 / width + 1))
                                 : fmt::format("mad.lo.s32 %r1, %r2, {}, %r3;", width + pick({0, 0, 2, -1})));
  }

  std::string step() {
    const int number = pick({1, 2, 3, 4, 7, 8});
    switch (below(is_tame_ ? 6 : 14)) {
      case 0:
      case 1:
      case 2:
        return split();
      case 3:
        return fmt::format("sub.s32 %r1, {}, %r1;", pick({0, 99, 127}));
      case 4:
        return fmt::format("shl.b32 %r1, %r1, 1; or.b32 %r1, %r1, {};", below(3));
      case 5:
        return test("%r1") + fmt::format("add.s32 %r2, %r1, {}; selp.b32 %r1, %r1, %r2, %p1;", number);
      case 6:
        return fmt::format("add.s32 %r1, %r1, {};", pick({-1, -50, 5, 0x7fffffc0, -0x7fffffc0}));
      case 7:
        return fmt::format("{}.s32 %r1, %r1, {};", pick({"mul.lo", "mul24.lo"}),
                           pick({3, -1, 0x2000000, 0x4000000, 0x1000001}));
      case 8:
        return fmt::format("and.b32 %r1, %r1, {};", pick({63, 127, 255, -2, 0x7c, 0x55, 0x7fffffff}));
      case 9:
        return fmt::format("{}.{}32 %r1, %r1, {};", pick({"min", "max", "shr", "rem"}), sign(), number);
      case 10:
        return fmt::format("cvt.u16.u32 %h1, %r1; cvt.s32.{} %r1, %h1;", pick({"s8", "u8", "s16", "u16"}));
      case 11:
        return pick({"not.b32 %r1, %r1;", "bfe.u32 %r1, %r1, 0, 7;", "bfe.u32 %r1, %r1, 1, 7;",
                     "cvt.s64.s32 %d1, %r1; mov.b64 {%r1, %r2}, %d1; add.s32 %r1, %r1, %r2;"});
      case 12:
        return guard("%r1");
      default: {
        const std::string after = label();
        return test("%r1") + fmt::format("@%p1 bra {};", after) + step() + after + ":";
      }
    }
  }

  // A loop of a few rounds that adds `stride` to the index in each.
  std::string loop(int depth, int stride, int rounds) {
    const std::string start = label();
    const char* counter = depth == 0 ? "%r4" : "%r6";
    const int step = pick({1, 1, 4, -1});
    const int first = pick({0, 0, is_tame_ ? 5 : 0x7ffffff0});
    const bool tests_index = stride >= 16 && below(2) == 0;
    std::string text = fmt::format("mov.u32 {}, {};", counter, first);
    if (tests_index && below(2) == 0) text += "setp.ge.s32 %p1, %r1, %n; @%p1 bra done;";
    text += start + ":" + uses(depth + 1);
    text += fmt::format("add.s32 %r1, %r1, {}; add.s32 {}, {}, {};", stride, counter, counter, step);
    // An index that is far from the limit would take too many rounds to get there.
    if (tests_index) {
      text += "setp.lt.s32 %p1, %r1, %n; setp.gt.s32 %p2, %r1, -200; and.pred %p1, %p1, %p2;";
    } else {
      text += fmt::format("setp.{}.s32 %p1, {}, {};", step > 0 ? pick({"lt", "ne"}) : pick({"gt", "ne"}),
                          counter, static_cast<int>(std::int64_t{first} + step * rounds));
    }
    return text + fmt::format("@%p1 bra {};", start);
  }

  std::string uses(int depth) {
    std::string once(use);
    switch (below(depth < (is_tame_ ? 1 : 2) ? 8 : 3)) {
      case 3:
        return once + fmt::format("add.s32 %r1, %r1, {};", near(pick({100, 128, 41}))) + once;
      case 4:
        return "mul.lo.s32 %r1, %r1, 3;" + loop(depth, 1, near(3));
      case 5:
        return loop(depth, near(pick({100, 128})), 1 + below(3));
      case 6:
        return loop(depth, pick({64, 128}), 2) + once;
      case 7: {
        const std::string after = label();
        return test("%r0") + fmt::format("@%p1 bra {};", after) + once + after + ":" + uses(depth + 1);
      }
      default:
        return once;
    }
  }

  std::mt19937& random_;
  bool is_tame_;
  int labels_ = 0;
};

}  // namespace

ir::Shape random_shape(std::mt19937& random) {
  constexpr ir::Shape shapes[] = {
      {{4, 1, 1}, {32, 1, 1}}, {{4, 1, 1}, {32, 1, 1}}, {{2, 2, 1}, {8, 4, 1}}, {{1, 2, 2}, {16, 2, 1}}};
  return shapes[random() % std::size(shapes)];
}

IndexCode random_index_code(std::mt19937& random, bool is_tame) {
  return [code = Writer(random, is_tame).code()](const std::string& use) {
    std::string text = code;
    for (std::size_t at = text.find(Writer::use); at != std::string::npos; at = text.find(Writer::use, at))
      text.replace(at, Writer::use.size(), "\n" + use + "\n");
    return text;
  };
}

}  // namespace ptxbind::test

// Writes random kernels that echo their arguments (echo.cu), and the test that calls them (echo_test.cpp).
// Usage: echo-writer DIRECTORY SEED KERNELS
#include <bit>
#include <random>

#include <fmt/core.h>

#include "base/files.hpp"

namespace {

struct Type {
  enum class Kind { integer, boolean, enumeration, real32, real64, half, wide, pointer, array, record };
  Kind kind;
  std::string name;  ///< on the device
  int bits = 0;
  bool is_signed = false;
  std::vector<Type> fields{};
  bool is_union = false;
  std::string host_name = name;
  std::string access{};  ///< of a field: `.x` or `[2]`
};

Type field(std::string access, Type type) {
  type.access = std::move(access);
  return type;
}

using Kind = Type::Kind;

class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  // nvcc reads a struct within a packed one as if it were aligned,
  // and a packed bit-field past its struct's end.
  std::string device = R"(#include <cuda_fp16.h>
template <class T>
struct alignas(64) Copy {
  __device__ Copy(const volatile void* from) {
#pragma unroll 1
    for (unsigned i = 0; i < sizeof(T); ++i) bytes[i] = static_cast<const volatile char*>(from)[i];
  }
  __device__ const T& value() const { return *reinterpret_cast<const T*>(bytes); }
  char bytes[sizeof(T) + 16];
};
)";
  std::string host = R"(#include <ptxbind/ptxbind.hpp>
#include "echo.hpp"
#include "support/test.hpp"
using Words = std::vector<unsigned long long>;
)";

  void add_kernel(int number) {
    std::string parameters;
    std::string arguments;
    set_ = echo_ = expected_ = "";
    count_ = 0;
    for (std::uint64_t i = 0, total = 1 + below(7); i < total; ++i) {
      any_packed_ = false;
      packs_ = below(2) == 0;
      const Type type = any_type(3);
      const std::string name = fmt::format("p{}_{}", number, i);
      set_ += fmt::format("  {} {}{{}};\n", type.host_name, name);
      const std::uint64_t route = type.kind == Kind::record ? below(5) : 2;
      if (route == 0) {
        parameters += fmt::format(", const {}* {}", type.name, name);
        fill(type, name, name + "[1]");
        arguments +=
            fmt::format(", ptxbind::Buffer<{0}>(std::vector<{0}>{{{0}{{}}, {1}}})", type.host_name, name);
      } else if (route == 1) {
        device += fmt::format("__device__ {} {};\n", type.name, name);
        fill(type, name, name);
        set_ += fmt::format("  kernels::{0}.set({0});\n", name);
      } else {
        parameters += fmt::format(", {} {}", type.name, name);
        fill(type, name, name);
        arguments += ", " + name;
      }
    }
    device += fmt::format("{}__global__ void echo{}(unsigned long long* out{}) {{\n{}}}\n",
                          below(2) == 0 ? "extern \"C\" " : "", number, parameters, echo_);
    host += fmt::format(
        "TEST_CASE(\"random kernel {0} echoes its arguments\") {{\n{1}"
        "  ptxbind::Buffer<unsigned long long> out({2});\n"
        "  kernels::echo{0}({{}}, out{3});\n  CHECK(out.to_host() == Words{{{4}}});\n}}\n",
        number, set_, count_, arguments, expected_);
  }

 private:
  // The standard's distributions differ between libraries.
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  Type integer() {
    const char* const names[] = {"char", "short", "int", "long long"};
    const std::uint64_t size = below(4);
    const bool is_signed = below(2) == 0;
    return {Kind::integer, fmt::format("{} {}", is_signed ? "signed" : "unsigned", names[size]), 8 << size,
            is_signed};
  }

  Type enumeration() {
    const Type base = integer();
    const std::string name = fmt::format("E{}", names_++);
    device +=
        fmt::format("enum {0}{1} : {2} {{ {1}_one = 1 }};\n", below(2) == 0 ? "class " : "", name, base.name);
    return {Kind::enumeration, name, base.bits, base.is_signed, {}, false, "kernels::" + name};
  }

  Type vector() {
    const std::pair<const char*, Type> elements[] = {{"float", {Kind::real32, ""}},
                                                     {"double", {Kind::real64, ""}},
                                                     {"uchar", {Kind::integer, "unsigned char", 8}},
                                                     {"short", {Kind::integer, "short", 16, true}}};
    const auto& [stem, element] = elements[below(4)];
    const std::uint64_t count = 1 + below(element.kind == Kind::real64 ? 3 : 4);
    Type type{Kind::array, fmt::format("{}{}", stem, count)};
    type.host_name = "ptxbind::" + type.name;
    for (std::uint64_t i = 0; i < count; ++i) type.fields.push_back(field({'.', "xyzw"[i]}, element));
    return type;
  }

  Type any_type(int depth) {
    switch (below(depth > 0 ? 18 : 11)) {
      case 0:
        return {Kind::boolean, "bool", 1};
      case 1:
        return {Kind::real32, "float"};
      case 2:
        return {Kind::real64, "double"};
      case 3:
        return {Kind::half, "__half", 16, false, {}, false, "ptxbind::half"};
      case 4:
        return {Kind::wide, "__int128", 0, true, {}, false, "ptxbind::int128"};
      case 5:
        return {Kind::pointer, "float*", 0, false, {}, false, "ptxbind::DevicePointer<float>"};
      case 6:
        return enumeration();
      case 7:
        return vector();
      case 8:
      case 9:
      case 10:
        return integer();
      default:
        return record(depth - 1);
    }
  }

  /// Returns its declaration.
  std::string add_member(Type& record, int depth, bool packed) {
    const std::string name = fmt::format("m{}", names_++);
    const std::uint64_t shape = below(10);
    Type type = shape < 3 ? integer() : any_type(depth);
    std::string text = type.name + ' ' + name;
    if (shape < 3) {
      if (!record.is_union && below(6) == 0)
        text = fmt::format("{} : {}; ", type.name, below(type.bits)) + text;
      type.bits = 1 + static_cast<int>(below(type.bits));
      text += fmt::format(" : {}", type.bits);
    } else if (shape == 3) {
      Type array{Kind::array, ""};
      for (std::uint64_t i = 0, count = 1 + below(3); i < count; ++i)
        array.fields.push_back(field(fmt::format("[{}]", i), type));
      text += fmt::format("[{}]", array.fields.size());
      type = array;
    } else if (shape == 4 && !packed) {
      text += fmt::format(" __attribute__((aligned({})))", 2 << below(5));
    }
    record.fields.push_back(field('.' + name, type));
    return "  " + text + ";\n";
  }

  Type record(int depth) {
    Type type{Kind::record, fmt::format("R{}", names_++)};
    type.host_name = "kernels::" + type.name;
    type.is_union = below(7) == 0;
    const bool packed = packs_ && below(2) == 0;
    any_packed_ = any_packed_ || packed;
    std::string base;
    if (depth > 0 && !type.is_union && below(5) == 0 && !packs_) {
      if (const Type parent = record(depth - 1); !parent.is_union) {
        base = " : " + parent.name;
        type.fields = parent.fields;
      }
    }
    std::string members;
    for (std::uint64_t i = 0, count = 1 + below(5); i < count; ++i)
      members += add_member(type, depth, packed);
    const std::string alignment =
        below(6) == 0 ? fmt::format("__attribute__((aligned({}))) ", 2 << below(6)) : "";
    if (packed) device += fmt::format("#pragma pack(push, {})\n", 1 << below(3));
    device += fmt::format("{} {}{}{} {{\n{}}};\n", type.is_union ? "union" : "struct", alignment, type.name,
                          base, members);
    if (packed) device += "#pragma pack(pop)\n";
    return type;
  }

  void expect(const std::string& expression, std::uint64_t bits) {
    echo_ += fmt::format("  out[{}] = (unsigned long long)({});\n", count_++, expression);
    expected_ += fmt::format("{}ULL, ", bits);
  }

  /// Gives each number within the type a value on the host, and has the device echo it.
  void fill(const Type& type, const std::string& on_host, std::string on_device) {
    const bool is_struct = !type.name.empty() && (!type.fields.empty() || type.kind == Kind::half);
    if (any_packed_ && is_struct) {
      echo_ += fmt::format("  const Copy<{}> copy{}(&{});\n", type.name, ++names_, on_device);
      on_device = fmt::format("copy{}.value()", names_);
    }
    if (!type.fields.empty()) {
      const std::uint64_t active = below(type.fields.size());
      for (std::size_t i = 0; i < type.fields.size(); ++i) {
        const Type& inner = type.fields[i];
        if (!type.is_union || i == active) fill(inner, on_host + inner.access, on_device + inner.access);
      }
      return;
    }
    std::uint64_t bits = random_();
    const double real = static_cast<double>(static_cast<std::int64_t>(bits)) / 1e12;
    std::string value = fmt::format("{:a}", real);
    if (type.kind == Kind::real64) {
      expect(fmt::format("__double_as_longlong({})", on_device), std::bit_cast<std::uint64_t>(real));
    } else if (type.kind == Kind::real32) {
      value = fmt::format("static_cast<float>({})", value);
      expect(fmt::format("__float_as_uint({})", on_device),
             std::bit_cast<std::uint32_t>(static_cast<float>(real)));
    } else if (type.kind == Kind::half) {
      value = fmt::format("ptxbind::half::from_bits({})", bits %= 0x7c00);
      expect(fmt::format("__half_as_ushort({})", on_device), bits);
    } else if (type.kind == Kind::pointer) {
      value = fmt::format("ptxbind::device_ptr(reinterpret_cast<float*>({}ULL))", bits &= 0xffffffffff0);
      expect(on_device, bits);
    } else if (type.kind == Kind::wide) {
      value = fmt::format("ptxbind::int128{{{}ULL}} << 40", bits);
      expect(on_device + " >> 40", bits);
    } else {
      const int unused = 64 - type.bits;
      bits = type.is_signed ? static_cast<std::int64_t>(bits) >> unused : bits >> unused;
      value = fmt::format("static_cast<{}>({}ULL)", type.host_name, bits);
      expect(on_device, bits);
    }
    set_ += fmt::format("  {} = {};\n", on_host, value);
  }

  std::mt19937_64 random_;
  int names_ = 0;

  // Of the kernel being written.
  std::string set_;
  std::string echo_;
  std::string expected_;
  int count_ = 0;
  bool any_packed_ = false;  ///< within the parameter being written
  /// Whether that may be packed, or else may have bases: the generator refuses both at once.
  bool packs_ = false;
};

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  const std::filesystem::path directory = arguments[1];
  Writer writer(std::stoul(arguments[2]));
  for (int i = 0; i < std::stoi(arguments[3]); ++i) writer.add_kernel(i);
  ptxbind::write_file(directory / "echo.cu", writer.device);
  ptxbind::write_file(directory / "echo_test.cpp", writer.host);
}

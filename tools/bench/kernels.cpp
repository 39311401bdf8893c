// The bundled kernels beside their references and peers. A figure is the time of one call among many in a
// row, so on small arrays it is the host's cost.
#include <algorithm>
#include <optional>
#include <random>

#include <ptxbind/kernels.hpp>
#include <ptxbind/ptxbind.hpp>

#include "../../tests/ptx/cases.hpp"
#include "../../tests/ptx/reference.hpp"
#include "bench.hpp"
#include "kernels_peers.hpp"

namespace ptxbind::bench {
namespace {

using namespace bundled;
using test::GridCase;
using test::Placement;
using test::VectorCase;

template <class Case>
std::vector<Case> timed(std::vector<Case> cases) {
  std::erase_if(cases, [](const Case& one) { return one.elements() < 1000; });
  return cases;
}

template <class Reference, class... Arguments>
std::optional<Reference> load_reference(const Arguments&... arguments) {
  const std::string folder = reference_path("");
  if (folder.empty()) return std::nullopt;
  return Reference(folder, arguments...);
}

/// Fills `slice` with values from `low` to `high`, which repeat after 65,521 of them.
template <class T>
void randomize(const Slice<T>& slice, double low, double high) {
  static std::mt19937 random;
  std::vector<T> values(std::min<std::size_t>(slice.size(), 65'521));
  for (T& value : values) value = static_cast<T>(std::uniform_real_distribution(low, high)(random));
  slice.subspan(0, values.size()).upload(values);
  for (std::size_t done = values.size(); done < slice.size(); done *= 2) {
    const std::size_t more = std::min(done, slice.size() - done);
    slice.subspan(done, more).copy_from(slice.subspan(0, more));
  }
}

/// The `nth` array of a kernel, with its address for the peers.
template <class T>
struct Array : Slice<T> {
  Array(std::size_t count, Placement placement, std::size_t nth, double low = 0.5, double high = 1.5)
      : Slice<T>(
            Buffer<T>::uninitialized(count + offset_of(placement, nth)).subspan(offset_of(placement, nth))),
        raw(this->data()) {
    randomize<T>(*this, low, high);
  }

  T* raw;
};

template <class Call>
double microseconds_of(const Call& call, int calls) {
  Event start, stop;
  for (int i = 0; i <= calls / 4; ++i) call();  // The contender before has left the caches cold.
  start.record();
  for (int i = 0; i < calls; ++i) call();
  stop.record();
  return 1000.0 * stop.milliseconds_since(start) / calls;
}

/// Calls that do the same work, ours first.
class Race {
 public:
  explicit Race(std::size_t bytes) : bytes_(bytes) {}

  template <class Call>
  void add(std::string name, Call call) {
    const int calls = static_cast<int>(std::clamp<std::size_t>(2'000'000'000 / bytes_, 3, 100));
    contenders_.push_back({std::move(name), [call, calls] { return microseconds_of(call, calls); }});
  }

  void run(const std::string& name) const {
    const std::vector<double> microseconds = compare(name, contenders_, bytes_ < 100'000'000 ? 31 : 5, "us");
    report(name, contenders_.front().name, bytes_ / microseconds.front() / 1000, "GB/s");
  }

 private:
  std::size_t bytes_;
  std::vector<Contender> contenders_;
};

void time_copy() {
  const Array<float> from(1 << 28, Placement::aligned, 0), to(1 << 28, Placement::aligned, 1);
  Race race(2 * from.size_bytes());
  race.add("cuMemcpy", [&] { to.copy_from(from); });
  race.run("copy 268435456");
}

void time_madd2(const VectorCase& vector, const std::optional<test::ReferenceFields>& reference) {
  const Array<float> dst(vector.count, vector.placement, 0), x(vector.count, vector.placement, 1),
      y(vector.count, vector.placement, 2);
  Race race(3 * dst.size_bytes());
  race.add("ptxbind", [&] { madd2(dst, 0.5F, x, 0.25F, y); });
  if (reference) race.add("reference", [&] { reference->madd2(dst, 0.5F, x, 0.25F, y); });
  race.add("cub", [&] { peers::cub_madd2(dst.raw, 0.5F, x.raw, 0.25F, y.raw, vector.count); });
  race.run("madd2 " + vector.name());
}

void time_corner(const GridCase& grid, const std::optional<test::ReferenceFields>& reference) {
  const Array<float> corner(grid.elements(), grid.placement, 0),
      padded(grid.padded_elements(), grid.placement, 1);
  Race race(2 * corner.size_bytes());
  race.add("ptxbind", [&] { copyunpad(corner, grid.size, padded, grid.padded); });
  if (reference) race.add("reference", [&] { reference->copyunpad(corner, grid.size, padded, grid.padded); });
  race.add("cudaMemcpy", [&] { peers::memcpy_corner(corner.raw, grid.size, padded.raw, grid.padded); });
  race.add("ptxbind copypad", [&] { copypad(padded, grid.padded, corner, grid.size); });
  race.run("copyunpad " + grid.name());
}

void time_exchange(const GridCase& grid, const std::optional<test::ReferenceFields>& reference) {
  const auto component = [&](std::size_t nth) { return Array<float>(grid.elements(), grid.placement, nth); };
  const std::array arrays{component(0), component(1), component(2), component(3), component(4), component(5)};
  const Array<float> stiffness(stiffness_entries, Placement::aligned, 0);
  const Array<std::uint8_t> regions(grid.elements(), grid.placement, 0, 0, 4);
  const Xyz<Span<float>> b{arrays[0], arrays[1], arrays[2]};
  const Xyz<Span<const float>> m{arrays[3], arrays[4], arrays[5]};

  for (const bool periodic : {false, true}) {
    const Exchange exchange{.size = grid.size,
                            .periodic = {periodic, periodic, periodic},
                            .stiffness = stiffness,
                            .regions = regions};
    Race race(9 * arrays[0].size_bytes() + regions.size_bytes());
    race.add("ptxbind", [&] { addexchange(b, m, exchange); });
    if (reference) race.add("reference", [&] { reference->addexchange(b, m, exchange); });
    race.run(fmt::format("addexchange {} {}", periodic ? "periodic" : "open", grid.name()));
  }
}

/// In place, as the reference is. The other operand is near 1, so that repeating keeps the values ordinary.
template <class T>
void time_binary(const VectorCase& vector, const std::optional<test::ReferenceBinary>& reference) {
  constexpr T near_one = 1.0001;
  const Array<T> dst(vector.count, vector.placement, 0),
      other(vector.count, vector.placement, 1, 0.9999, 1.0001);
  const Slice<T> on_device = Buffer<T>{near_one};

  const auto time_form = [&](Operation operation, const std::string& form, const Slice<T>& a,
                             const Slice<T>& b) {
    randomize<T>(dst, 0.5, 1.5);
    const Operand<T> left = form[0] == 'v' ? Operand<T>(a) : scalar(a);
    const Operand<T> right = form[1] == 'v' ? Operand<T>(b) : scalar(b);
    const T* raw_left = form[0] == 'v' ? a.data() : nullptr;
    const T* raw_right = form[1] == 'v' ? b.data() : nullptr;
    Race race((form == "vv" ? 3 : 2) * dst.size_bytes());
    race.add("ptxbind", [&] { binary(operation, dst, left, right); });
    if (reference) {
      race.add("reference", [&, kernel = reference->kernel(operation, form, sizeof(T))] {
        kernel(linear(vector.count), a, b, vector.count);
      });
    }
    race.add("cub",
             [&] { peers::cub_binary(operation, dst.raw, raw_left, raw_right, near_one, vector.count); });
    race.run(fmt::format("{} {} f{} {}", test::operation_names.at(static_cast<std::size_t>(operation)), form,
                         8 * sizeof(T), vector.name()));
  };

  for (const Operation operation : {Operation::add, Operation::div, Operation::pow, Operation::gt}) {
    time_form(operation, "vv", dst, other);
    time_form(operation, "vs", dst, on_device);
    time_form(operation, "sv", on_device, dst);
  }
}

template <class T>
void time_mulsum(const VectorCase& vector, const char* type) {
  const Array<T> x(vector.count, vector.placement, 0, -99, 99), y(vector.count, vector.placement, 1, -99, 99),
      z(vector.count, vector.placement, 2);
  const Slice<T> result = z.subspan(0, 1);
  Race sum(2 * x.size_bytes());
  sum.add("ptxbind", [&] { mulsum(result, x, y); });
  if constexpr (!std::is_integral_v<T>)
    sum.add("cublas", [&] { peers::cublas_dot(z.raw, x.raw, y.raw, vector.count); });
  if constexpr (std::is_arithmetic_v<T>)
    sum.add("thrust", [&] { peers::thrust_inner_product(x.raw, y.raw, vector.count); });
  sum.run(fmt::format("mulsum {} {}", type, vector.name()));

  Race elementwise(4 * x.size_bytes());
  elementwise.add("ptxbind", [&] { mulsum_add(z, x, y); });
  elementwise.run(fmt::format("mulsum_add {} {}", type, vector.name()));
}

/// min and argmin run the kernels of max and argmax.
template <class T>
void time_reductions(const VectorCase& vector, const char* type) {
  using Cub = peers::CubReduce<T>;
  const Array<T> x(vector.count, vector.placement, 0, -99, 99), result(1, Placement::aligned, 0);
  const Array<std::int64_t> position(1, Placement::aligned, 0);
  const int count = static_cast<int>(vector.count);
  const auto time = [&](const char* function, const auto& ours, const auto& theirs) {
    Race race(x.size_bytes());
    race.add("ptxbind", ours);
    race.add("cub", theirs);
    race.run(fmt::format("{} {} {}", function, type, vector.name()));
  };
  time(
      "sum", [&] { sum(result, x); }, [&] { Cub::sum(result.raw, x.raw, count); });
  time(
      "max", [&] { max(result, x); }, [&] { Cub::max(result.raw, x.raw, count); });
  time(
      "argmax", [&] { argmax(position, x); }, [&] { Cub::argmax(position.raw, result.raw, x.raw, count); });
  if constexpr (std::is_floating_point_v<T>) {
    time(
        "max_magnitude", [&] { max_magnitude(result, x); },
        [&] { Cub::max_magnitude(result.raw, x.raw, count); });
  }
}

const Section fields_section("kernels-fields", [] {
  const auto reference = load_reference<test::ReferenceFields>();
  time_copy();
  for (const VectorCase& vector : timed(test::vector_cases())) time_madd2(vector, reference);
  for (const GridCase& grid : timed(test::grid_cases())) time_corner(grid, reference);
  for (const GridCase& grid : timed(test::grid_cases())) time_exchange(grid, reference);
});

const Section binary_section("kernels-binary", [] {
  const auto reference = load_reference<test::ReferenceBinary>(PTXBIND_NVCC);
  for (const VectorCase& vector : timed(test::vector_cases())) {
    time_binary<float>(vector, reference);
    time_binary<double>(vector, reference);
  }
});

const Section mulsum_section("kernels-mulsum", [] {
  for (const VectorCase& vector : timed(test::vector_cases())) {
    time_mulsum<std::int8_t>(vector, "i8");
    time_mulsum<std::int32_t>(vector, "i32");
    time_mulsum<float>(vector, "f32");
    time_mulsum<double>(vector, "f64");
    time_mulsum<std::complex<float>>(vector, "c64");
    time_mulsum<std::complex<double>>(vector, "c128");
  }
});

const Section reductions_section("kernels-reductions", [] {
  for (const VectorCase& vector : timed(test::vector_cases())) {
    time_reductions<float>(vector, "f32");
    time_reductions<double>(vector, "f64");
    time_reductions<std::int32_t>(vector, "i32");
    time_reductions<std::int8_t>(vector, "i8");
  }
});

}  // namespace
}  // namespace ptxbind::bench

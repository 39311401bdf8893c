#include "reference.hpp"

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace ptxbind::test {
namespace {

using bundled::Span;
using bundled::Xyz;

constexpr Dim3 field_block{32, 32, 1};

/// From the last PTX string of a cuda2go wrapper, which is for its newest target.
Kernel imported(const std::string& path, const std::string& name) {
  const std::string text = read_file(path);
  const std::size_t end = text.rfind('`');
  const std::size_t begin = text.rfind('`', end - 1) + 1;
  return Module::from_ptx(text.substr(begin, end - begin), name).kernel(name);
}

Module compiled(const std::string& path, const std::string& nvcc) {
  const TemporaryDirectory directory;
  const std::string ptx = directory.path() / "out.ptx";
  const Outcome result = run({nvcc, "-ptx", path, "-o", ptx});
  if (result.exit_code != 0) fail("nvcc could not compile {}:\n{}", path, result.output);
  return Module::from_ptx(read_file(ptx), "elembinop");
}

template <class T>
Ptr<T> raw(const Span<T>& span) {
  return Ptr<T>(span.reference());
}

}  // namespace

ReferenceFields::ReferenceFields(const std::string& folder)
    : madd2_(imported(folder + "/madd2_wrapper.go", "madd2")),
      copyunpad_(imported(folder + "/copyunpad_wrapper.go", "copyunpad")),
      addexchange_(imported(folder + "/exchange_wrapper.go", "addexchange")) {}

void ReferenceFields::madd2(Span<float> dst, float a, Span<const float> x, float b,
                            Span<const float> y) const {
  madd2_(linear(dst.size(), 512), raw(dst), raw(x), a, raw(y), b, dst.size());
}

void ReferenceFields::copyunpad(Span<float> dst, Dim3 size, Span<const float> padded,
                                Dim3 padded_size) const {
  copyunpad_(tiled(size.x, size.y, size.z, field_block), raw(dst), size.x, size.y, size.z, raw(padded),
             padded_size.x, padded_size.y, padded_size.z);
}

void ReferenceFields::addexchange(const Xyz<Span<float>>& b, const Xyz<Span<const float>>& m,
                                  const bundled::Exchange& exchange) const {
  const auto& [size, periodic, weight, jz, stiffness, regions, saturation, saturation_factor] = exchange;
  const int periodic_bits = (periodic.x ? 1 : 0) + (periodic.y ? 2 : 0) + (periodic.z ? 4 : 0);
  addexchange_(tiled(size.x, size.y, size.z, field_block), raw(b.x), raw(b.y), raw(b.z), raw(m.x), raw(m.y),
               raw(m.z), raw(saturation), saturation_factor, raw(stiffness), raw(regions), weight.x, weight.y,
               weight.z, size.x, size.y, size.z, periodic_bits, jz);
}

ReferenceBinary::ReferenceBinary(const std::string& folder, const std::string& nvcc)
    : module_(compiled(folder + "/elembinop.cu", nvcc)) {}

Kernel ReferenceBinary::kernel(bundled::Operation operation, const std::string& form,
                               std::size_t element_size) const {
  return module_.kernel(fmt::format("{}_{}_f{}", operation_names.at(static_cast<std::size_t>(operation)),
                                    form, 8 * element_size));
}

}  // namespace ptxbind::test

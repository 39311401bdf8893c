#include "instruction_runner.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <sstream>

#include "base/fail.hpp"
#include "base/hash.hpp"

namespace ptxbind::test {
namespace {

using Bits = std::uint64_t;

constexpr std::size_t edge_count = 32;
constexpr unsigned block_threads = 256;

struct Layout {
  int exponent_bits;
  int fraction_bits;

  Bits bias() const { return (Bits{1} << (exponent_bits - 1)) - 1; }
  Bits top_exponent() const { return 2 * bias() + 1; }
  Bits unit() const { return Bits{1} << fraction_bits; }
  Bits sign() const { return unit() << exponent_bits; }
  Bits number(Bits exponent, Bits fraction) const {
    return std::min(exponent, top_exponent()) * unit() + fraction % unit();
  }
};

std::optional<Layout> layout_of(const std::string& type) {
  if (type.starts_with("f16")) return Layout{5, 10};
  if (type.starts_with("bf16")) return Layout{8, 7};
  if (type == "f32") return Layout{8, 23};
  if (type == "f64") return Layout{11, 52};
  return {};
}

int register_bits(const std::string& type) {
  return type.ends_with("64") ? 64 : type.ends_with("16") || type.ends_with("8") ? 16 : 32;
}

std::vector<std::string> words_of(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string substitute(std::string_view text, const std::string& type) {
  std::string result;
  for (const char letter : text) result += letter == 'T' ? type : std::string(1, letter);
  return result;
}

void expand(const std::string& text, std::vector<std::string>& results) {
  const std::size_t open = text.find('<');
  if (open == std::string::npos) return results.push_back(text);
  const std::size_t close = text.find('>');
  for (std::size_t start = open + 1, end = 0; start <= close; start = end + 1) {
    end = std::min(text.find('|', start), close);
    expand(text.substr(0, open) + text.substr(start, end - start) + text.substr(close + 1), results);
  }
}

Bits floating_edge(const Layout& layout, std::size_t index) {
  const Bits one = layout.bias();
  const Bits full = layout.unit() - 1;
  const Bits half = layout.unit() / 2;
  const Bits magnitudes[edge_count / 2] = {0,
                                           1,
                                           full,
                                           layout.unit(),  // zero, and around the subnormals
                                           layout.number(one - 1, 0),
                                           layout.number(one - 1, full),
                                           layout.number(one, 0),
                                           layout.number(one, 1),
                                           layout.number(one, half),
                                           layout.number(one + 1, half / 2),  // ties between integers
                                           layout.number(one + 31, 0),
                                           layout.number(one + 63, 0),
                                           layout.number(layout.top_exponent() - 1, full),
                                           layout.number(layout.top_exponent(), 0),
                                           layout.number(layout.top_exponent(), half + 5),
                                           layout.number(layout.top_exponent(), 3)};
  return magnitudes[index / 2] | (index % 2 != 0 ? layout.sign() : 0);
}

Bits floating_sample(const Layout& layout, std::mt19937_64& random) {
  // Any exponent, or one near 1, near the integers' limits or near the subnormals. Short fractions make ties.
  const Bits exponents[] = {random() % layout.top_exponent(), layout.bias() - 4 + random() % 8,
                            layout.bias() - 14 + random() % 80, random() % 4};
  const Bits exponent = std::min(exponents[random() % 4], layout.top_exponent() - 1);
  const Bits shift = random() % 2 * (random() % 64 % layout.fraction_bits);
  const Bits fraction = random() << shift;
  return layout.number(exponent, fraction) | random() % 2 * layout.sign();
}

Bits integer_edge(int width, std::size_t index) {
  const Bits top = Bits{1} << (width - 1);
  const Bits magnitudes[edge_count / 2] = {0,  1,   2,   7,   16,     31,         32,      33,
                                           64, 127, 255, 256, 0x7fff, 0x100'0001, top - 1, top + 1};
  return index % 2 != 0 ? ~magnitudes[index / 2] : magnitudes[index / 2];
}

Bits integer_sample(int width, std::mt19937_64& random) {
  const Bits shift = 64 - width + random() % 2 * (random() % 64 % width);
  const Bits value = random() >> shift;
  return random() % 4 == 0 ? 0 - value : value;
}

double value_of(Bits bits, const Layout& layout) {
  const Bits exponent = (bits & (layout.sign() - 1)) / layout.unit();
  const Bits fraction = bits % layout.unit();
  const double magnitude =
      exponent == layout.top_exponent()
          ? (fraction != 0 ? NAN : HUGE_VAL)
          : std::ldexp(fraction + (exponent != 0 ? layout.unit() : 0),
                       static_cast<int>(std::max<Bits>(exponent, 1) - layout.bias()) - layout.fraction_bits);
  return (bits & layout.sign()) != 0 ? -magnitude : magnitude;
}

/// The row of the input array that holds each source of each type.
class Inputs {
 public:
  std::size_t offset_of(const std::string& type, std::size_t position) {
    return rows_.try_emplace({type, position}, rows_.size()).first->second * samples_per_form * sizeof(Bits);
  }

  std::vector<Bits> values() const {
    std::vector<Bits> all(std::max<std::size_t>(rows_.size(), 1) * samples_per_form);
    for (const auto& [source, row] : rows_)
      std::ranges::copy(operand_values(source.first, source.second), &all[row * samples_per_form]);
    return all;
  }

 private:
  std::map<std::pair<std::string, std::size_t>, std::size_t> rows_;
};

std::string block_for(const InstructionForm& form, Inputs& inputs) {
  std::string text = "{\n";
  for (std::size_t i = 0; i < form.signature.size(); ++i) {
    const std::string& type = form.signature[i];
    const char name = "dabce"[i];
    text += type == "pred" ? fmt::format(".reg .pred {};\n", name)
                           : fmt::format(".reg .b{} {};\n", register_bits(type), name);
    if (i == 0) continue;
    const std::size_t offset = inputs.offset_of(type, i - 1);
    text += type == "pred"
                ? fmt::format("ld.global.b32 t, [input+{}]; setp.gt.s32 {}, t, 0;\n", offset, name)
                : fmt::format("ld.global.b{} {}, [input+{}];\n", register_bits(type), name, offset);
  }
  const std::string& result = form.signature.front();
  text += form.text + ";\n";
  text +=
      result == "pred" ? "selp.u64 w, 1, 0, d;\n" : fmt::format("cvt.u64.u{} w, d;\n", register_bits(result));
  return text + fmt::format("st.global.u64 [cell], w;\nadd.u64 cell, cell, {};\n}}\n",
                            samples_per_form * sizeof(Bits));
}

std::string module_for(const std::vector<InstructionForm>& forms, Inputs& inputs) {
  std::string text = R"(.version 8.1
.target sm_90
.address_size 64
.visible .entry forms(.param .u64 inputs, .param .u64 results) {
.shared .align 8 .b8 cells[2048];
.reg .b64 input, cell, w;
.reg .b32 scell, t, thread;
.reg .pred p, q;
mov.u32 thread, %tid.x;
mov.u32 scell, cells;
mad.lo.u32 scell, thread, 8, scell;
mov.u32 t, %ctaid.x;
mad.lo.u32 thread, t, 256, thread;
ld.param.u64 input, [inputs];
ld.param.u64 cell, [results];
mad.wide.u32 input, thread, 8, input;
mad.wide.u32 cell, thread, 8, cell;
)";
  for (const InstructionForm& form : forms) text += block_for(form, inputs);
  return text + "}\n";
}

}  // namespace

std::vector<InstructionForm> forms_of(const Family& family) {
  std::vector<InstructionForm> forms;
  for (const std::string& type : words_of(family.types)) {
    std::vector<std::string> texts;
    expand(substitute(family.text, type), texts);
    for (const std::string& text : texts)
      forms.push_back({text, words_of(substitute(family.signature, type))});
  }
  return forms;
}

std::vector<Bits> operand_values(const std::string& type, std::size_t position) {
  std::mt19937_64 random(stable_hash(type) + position);
  const auto layout = layout_of(type);
  const int width = type.ends_with("8") ? 8 : register_bits(type);
  const auto edge = [&](std::size_t index) {
    return layout ? floating_edge(*layout, index) : integer_edge(width, index);
  };
  const auto sample = [&] {
    return layout ? floating_sample(*layout, random) : integer_sample(width, random);
  };

  std::vector<Bits> values(samples_per_form);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t index = position == 0   ? i / edge_count
                              : position == 1 ? i % edge_count
                                              : random() % edge_count;
    values[i] = i < edge_count * edge_count ? edge(index) : sample();
    if (type.ends_with("x2")) values[i] |= (i % 2 == 0 ? edge(random() % edge_count) : sample()) << 16;
  }
  return values;
}

std::string module_for(const std::vector<InstructionForm>& forms) {
  Inputs inputs;
  return module_for(forms, inputs);
}

std::vector<Bits> run_forms(const Session& session, const std::vector<InstructionForm>& forms) {
  session.api.cuCtxSetCurrent(session.context);
  Inputs inputs;
  const cuda::Function kernel = session.kernel(session.load(module_for(forms, inputs)), "forms");
  const std::size_t count = forms.size() * samples_per_form;
  cuda::Address results = 0;
  session.api.cuMemAlloc(&results, count * sizeof(Bits));
  cuda::Status status = session.launch(kernel, {samples_per_form / block_threads, block_threads},
                                       session.upload(inputs.values()), results);
  if (status == cuda::Status::success) status = session.api.cuCtxSynchronize.attempt();
  if (status != cuda::Status::success) fail("{}", detail_of(session.api, status));
  return session.download<Bits>(results, count);
}

bool agree(Bits first, Bits second, const std::string& type, const Tolerance& tolerance) {
  const auto layout = layout_of(type);
  if (first == second || tolerance.is_exact() || !layout) return first == second;
  const auto are_close = [&](int shift) {
    const double a = value_of(first >> shift, *layout);
    const double b = value_of(second >> shift, *layout);
    if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= std::max(tolerance.absolute, tolerance.relative * std::abs(b));
  };
  return are_close(0) && (!type.ends_with("x2") || are_close(16));
}

}  // namespace ptxbind::test

// Comparisons and selection.
#include "sim/isa/decoder.hpp"
#include "sim/isa/formats.hpp"

namespace ptxbind::sim {
namespace {

/// A comparison is the set of these relations for which it holds.
enum Relation : u32 { less = 1, equal = 2, greater = 4, unordered = 8 };

u32 take_relations(Decoder& decoder) {
  static constexpr std::pair<std::string_view, u32> comparisons[] = {{"eq", equal},
                                                                     {"ne", less | greater},
                                                                     {"lt", less},
                                                                     {"le", less | equal},
                                                                     {"gt", greater},
                                                                     {"ge", greater | equal},
                                                                     {"lo", less},
                                                                     {"ls", less | equal},
                                                                     {"hi", greater},
                                                                     {"hs", greater | equal},
                                                                     {"num", less | equal | greater},
                                                                     {"nan", unordered}};
  for (const auto& [name, relations] : comparisons) {
    if (decoder.take(name)) return relations;
    if (decoder.take(std::string(name) + "u")) return relations | unordered;
  }
  Decoder::unsupported();
}

template <class T>
bool relation_holds(T a, T b, u32 relations) {
  const u32 relation = (a < b ? less : 0U) | (a == b ? equal : 0U) | (a > b ? greater : 0U);
  return (relations & (relation == 0 ? unordered : relation)) != 0;
}

template <class T>
void define_sized_comparisons(InstructionSet& set) {
  set.define_for<T>("_compare", [](T a, T b, u32 relations) { return relation_holds(a, b, relations); });
  using Value = std::conditional_t<std::is_floating_point_v<T>, T, u64>;
  set.define_for<T>("selp", [](Value a, Value b, bool first) { return first ? a : b; });
}

/// What `set` and `setp` share: operands 1 and 2 compared, then perhaps combined with operand 3.
class Comparison {
 public:
  Comparison(Decoder& decoder, const Type& type)
      : decoder_(decoder), relations_(decoder.constant(take_relations(decoder))) {
    a_ = decoder.source(1, literal_for(type));
    b_ = decoder.source(2, literal_for(type));
    if (decoder.take("ftz")) {
      a_ = decoder.compute("_flush." + type.name, {a_});
      b_ = decoder.compute("_flush." + type.name, {b_});
    }
    form_ = "_compare." + type.name.substr(0, type.name.find('x'));
    if (const auto choice = decoder.take_one_of({"and", "or", "xor"})) {
      combination_ = std::array{"and.pred", "or.pred", "xor.pred"}[*choice];
      other_ = decoder.compute("_copy", {decoder.source(3, Literal::predicate)});
    }
  }

  enum class Part : std::uint8_t { whole, complement, high_half };

  void emit(Slot result, Part part) {
    const auto operand = [&](Slot slot) {
      return part == Part::high_half ? decoder_.compute("shr.u32", {slot, decoder_.constant(16)}) : slot;
    };
    decoder_.emit(form_, result, {operand(a_), operand(b_), relations_});
    if (part == Part::complement) decoder_.emit("not.pred", result, {result});
    if (combination_ != nullptr) decoder_.emit(combination_, result, {result, other_});
  }

 private:
  Decoder& decoder_;
  Slot relations_;
  Slot a_;
  Slot b_;
  std::string form_;
  const char* combination_ = nullptr;
  Slot other_;
};

void decode_setp(Decoder& decoder) {
  const Type type = decoder.take_type();
  Comparison comparison(decoder, type);
  const auto results = decoder.elements(0);
  comparison.emit(decoder.result(results[0]), Comparison::Part::whole);
  if (results.size() > 1)
    comparison.emit(decoder.result(results[1]),
                    type.is_pair() ? Comparison::Part::high_half : Comparison::Part::complement);
}

void decode_set(Decoder& decoder) {
  const Type result_type = decoder.take_type();
  const Type type = decoder.take_type();
  Comparison comparison(decoder, type);
  const Format& format = result_type.name == "f32"              ? f32_format
                         : result_type.name.starts_with("bf16") ? bf16_format
                                                                : f16_format;
  if (result_type.name == "f64") Decoder::unsupported();
  const Slot when_true = decoder.constant(result_type.is_integer() ? ~Bits{0} : narrow(format, 1));
  const auto value_of = [&](Comparison::Part part) {
    const Slot outcome = decoder.temporary();
    comparison.emit(outcome, part);
    return decoder.compute("selp.u32", {when_true, decoder.constant(0), outcome});
  };
  const Slot low = value_of(Comparison::Part::whole);
  if (type.is_pair()) {
    decoder.emit("_join.u16", decoder.result(), {low, value_of(Comparison::Part::high_half)});
  } else {
    decoder.emit("_copy", decoder.result(), {low});
  }
}

void decode_slct(Decoder& decoder) {
  const Literal literal = literal_for(decoder.take_type());
  const Type type = decoder.take_type();
  Slot condition = decoder.source(3, literal_for(type));
  if (decoder.take("ftz")) condition = decoder.compute("_flush." + type.name, {condition});
  condition = decoder.compute("_compare." + type.name,
                              {condition, decoder.constant(0), decoder.constant(greater | equal)});
  decoder.emit("selp.u64", decoder.result(),
               {decoder.source(1, literal), decoder.source(2, literal), condition});
}

}  // namespace

void define_compare(InstructionSet& set) {
  for_each_integer_type([&]<class T>(T) { define_sized_comparisons<T>(set); });
  define_sized_comparisons<float>(set);
  define_sized_comparisons<double>(set);
  set.define("_compare.f16", [](u32 a, u32 b, u32 relations) {
    return relation_holds(widen(f16_format, a), widen(f16_format, b), relations);
  });
  set.define("_compare.bf16", [](u32 a, u32 b, u32 relations) {
    return relation_holds(widen(bf16_format, a), widen(bf16_format, b), relations);
  });
  set.decode_with("setp", decode_setp);
  set.decode_with("set", decode_set);
  set.decode_with("slct", decode_slct);
}

}  // namespace ptxbind::sim

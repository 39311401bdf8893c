#include "describe/brace_lists.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "describe/constant_stores.hpp"
#include "describe/types.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::uint64_t most_bytes_to_compare = 256;
constexpr std::size_t longest_list = 32;
constexpr std::size_t longest_flat_list = 64;

// `agrees_` takes the first few members, with values that the compiler cannot know, so it comes out as the
// constant 1 only if it holds for all values. `roles_` marks each byte as given, given and floating, omitted
// or padding. `Like_` converts to whatever the mirror's member might take, and so fits a constructor only if
// that has no rival with as many parameters. `Fits_` tells whether any constructor fits: `Heir_` takes every
// list that is not ambiguous. `Loose_` converts to each type whose `Sort_` is among its bits, but for `Not_`.
// A template is no rival to those, so `Whole_` also tries integers for floating-point members.
constexpr std::string_view list_preamble = R"(
namespace ptxbind_lists {{
__device__ char values_[{0}];
template <bool> struct Is_ {{}};
template <bool> struct If_ {{}};
template <> struct If_<true> {{ typedef void type_; }};
template <class U_> struct Sort_ {{ enum {{ value_ = __is_class(U_) || __is_union(U_) ? 2 : 1 }}; }};
template <class U_> struct Sort_<U_*> {{ enum {{ value_ = 4 }}; }};
template <class U_, decltype(sizeof 0) n_> struct Sort_<U_[n_]> {{ enum {{ value_ = 8 }}; }};
template <class U_, decltype(sizeof 0) n_> struct Sort_<const U_[n_]> : Sort_<U_[n_]> {{}};
template <class U_> struct Sort_<const U_> : Sort_<U_> {{}};
template <class T_, class A_> struct Like_ {{
  template <class U_, class = typename If_<+Sort_<U_>::value_ == +Sort_<A_>::value_ && !__is_base_of(T_, U_)>::type_>
  __host__ __device__ operator U_() const;
}};
template <class A_> __host__ __device__ const A_& any_();
template <class T_, class... A_> __host__ __device__ auto takes_(int) -> decltype(void(T_{{any_<A_>()...}}), char());
template <class T_, class... A_> __host__ __device__ long takes_(...);

template <class T_, int sorts_, class Not_ = T_> struct Loose_ {{
  template <class U_> using Fit_ =
      typename If_<(Sort_<U_>::value_ & sorts_) != 0 && !__is_base_of(T_, U_) && !__is_base_of(Not_, U_)>::type_;
  template <class U_, class = Fit_<U_>> __host__ __device__ operator U_&() const;
  template <class U_, class = Fit_<U_>> __host__ __device__ operator U_&&() const;
}};
template <class T_> struct Heir_ : T_ {{ using T_::T_; __host__ __device__ Heir_(...); }};
template <class T_, class... A_> struct Fits_ {{
  enum {{ value_ = __is_constructible(T_, A_...) || !__is_constructible(Heir_<T_>, A_...) }};
}};
template <class T_, int most_, class... A_> struct FitsWithMore_ {{
  enum {{ value_ = Fits_<T_, A_...>::value_ || FitsWithMore_<T_, most_ - 1, A_..., Loose_<T_, 15>>::value_ }};
}};
template <class T_, class... A_> struct FitsWithMore_<T_, -1, A_...> {{ enum {{ value_ = 0 }}; }};
template <class T_> __host__ __device__ char converts_(const T_&);
template <class T_> __host__ __device__ long converts_(...);

template <class T_, class... A_> __device__ __forceinline__ void make_(Is_<false>, void*, const A_&...) {{}}
template <class T_, class... A_> __device__ __forceinline__ void make_(Is_<true>, void* to_, const A_&... given_) {{
  ::new (ptxbind_place_{{to_}}) T_{{given_...}};
}}

template <class T_, class... A_> __device__ __forceinline__ void call_(Is_<false>, void*, const A_&...) {{}}
template <class T_, class... A_> __device__ __forceinline__ void call_(Is_<true>, void* to_, const A_&... given_) {{
  ::new (ptxbind_place_{{to_}}) T_(given_...);
}}
template <class A_> struct Whole_ {{
  typedef A_ type_;
  static __device__ const A_& of_(const A_& given_, const char*) {{ return given_; }}
}};
template <> struct Whole_<float> {{
  typedef int type_;
  template <class A_> static __device__ int of_(const A_& given_, const char* from_) {{ return (const char*)&given_ - from_ + 3; }}
}};
template <> struct Whole_<double> : Whole_<float> {{}};

template <class T_, class... A_>
__device__ __forceinline__ bool agrees_(const char* from_, const char* start_, const char* roles_, const A_&... given_) {{
  constexpr bool is_taken_ = sizeof(takes_<T_, A_...>(0)) == 1;
  constexpr bool has_no_rival_ = __is_constructible(T_, Like_<T_, A_>...);
  if (!is_taken_ || !has_no_rival_) return !is_taken_ && !Fits_<T_, Loose_<T_, Sort_<A_>::value_>...>::value_;
  alignas(T_) char made_[sizeof(T_)];
  make_<T_>(Is_<is_taken_>(), made_, given_...);
  constexpr bool takes_wholes_ = is_taken_ && __is_constructible(T_, const typename Whole_<A_>::type_&...);
  alignas(T_) char whole_[sizeof(T_)], converted_[sizeof(T_)];
  call_<T_>(Is_<takes_wholes_>(), whole_, Whole_<A_>::of_(given_, from_)...);
  make_<T_, A_...>(Is_<takes_wholes_>(), converted_, Whole_<A_>::of_(given_, from_)...);
  bool same_ = true;
#pragma unroll
  for (unsigned i_ = 0; i_ < sizeof(T_); ++i_) {{
    same_ &= roles_[i_] == '.' || made_[i_] == (roles_[i_] == 'O' ? start_[i_] : from_[i_]);
    same_ &= roles_[i_] != 'F' || !takes_wholes_ || whole_[i_] == converted_[i_];
  }}
  return same_;
}}
}}
)";

/// As `Sort_` gives them.
enum Sort : std::uint8_t { number_sort = 1, class_sort = 2, pointer_sort = 4, array_sort = 8 };

/// A member, or an element of an array that is one.
struct ListItem {
  const Type* type;
  std::uint64_t offset;
  std::size_t array_length;  ///< for the first element of an array, else 0
};

/// Empty if one cannot be given to a constructor.
std::vector<ListItem> list_items(const Definition& definition) {
  std::vector<ListItem> items;
  for (const Member& member : definition.members) {
    const Type& type = innermost(member.type);
    if (member.bit_width > 0 || member.name.empty() || type.size == 0) return {};
    const std::size_t length = member.type.kind == Type::Kind::array ? member.type.size / type.size : 0;
    for (std::uint64_t at = 0; at < member.type.size; at += type.size)
      items.push_back({&type, member.bit_offset / 8 + at, at == 0 ? length : 0});
  }
  return items;
}

Sort sort_of(const Type& type) {
  if (type.kind == Type::Kind::pointer) return pointer_sort;
  return type.value_kind == ValueType::Kind::record ? class_sort : number_sort;
}

/// The values that fill a type when its braces are left out.
struct FlatList {
  std::size_t longest = 0;
  Sort first = number_sort;
};

FlatList flat_list(const Type& type, std::span<const Definition> definitions) {
  const Type& core = innermost(type);
  if (type.size == 0) return {};
  if (sort_of(core) != class_sort) return {type.size / core.size, sort_of(core)};
  if (core.kind != Type::Kind::defined) return {4 * type.size / core.size};  // No vector has more parts.
  FlatList whole;
  for (const Member& member : definitions[core.definition].members) {
    const FlatList part = flat_list(member.type, definitions);
    if (whole.longest == 0) whole.first = part.first;
    whole.longest += type.size / core.size * part.longest;
  }
  return whole;
}

/// A mirror also takes an array in braces, and a struct without them. No constructor may take such a list.
std::string other_braces_fit(const std::string& self, std::span<const ListItem> items,
                             std::span<const Definition> definitions) {
  const auto most_values = [&](std::span<const ListItem> rest) {
    std::size_t count = 0;
    for (const ListItem& item : rest) count += flat_list(*item.type, definitions).longest;
    return std::min(count, longest_flat_list);
  };
  std::string before;
  std::string tests = "false";
  const auto test = [&](int sorts, const std::string& but, std::int64_t more) {
    tests += fmt::format(
        " || ptxbind_lists::FitsWithMore_<{0}, {1}, {2}ptxbind_lists::Loose_<{0}, {3}, {4}>>::value_", self,
        more, before, sorts, but);
  };
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Type& type = *items[i].type;
    if (const std::size_t length = items[i].array_length; length > 0)
      test(class_sort | array_sort, self, std::int64_t(most_values(items.subspan(i + length))));
    if (sort_of(type) == class_sort) {
      test(class_sort | flat_list(type, definitions).first, source_spelling(type),
           std::int64_t(most_values(items.subspan(i))) - 1);
    }
    before += fmt::format("ptxbind_lists::Loose_<{}, {}>, ", self, +sort_of(type));
  }
  return tests;
}

/// It stores whether lists agree, and whether the first item converts to the whole.
std::string kernel_for(const Definition& definition, std::span<const ListItem> items,
                       std::span<const Definition> definitions, const std::string& symbol) {
  const std::string self = " ::" + definition.name.source;
  std::string start = definition.initial_bytes;
  start.resize(definition.size);
  std::string roles(definition.size, '.');
  for (const ListItem& item : items) roles.replace(item.offset, item.type->size, item.type->size, 'O');
  std::string list;
  std::string tests = fmt::format("!({})", other_braces_fit(self, items, definitions));
  for (const ListItem& item : items) {
    const char role = item.type->value_kind == ValueType::Kind::floating ? 'F' : 'G';
    roles.replace(item.offset, item.type->size, item.type->size, role);
    list += fmt::format(", *({}*)(from_ + {})", source_spelling(*item.type), item.offset);
    const bool compiles_on_mirror = definition.start != Definition::Start::unknown ||
                                    8 * item.offset >= definition.members.back().bit_offset;
    if (compiles_on_mirror)
      tests +=
          fmt::format(" & ptxbind_lists::agrees_<{}>(from_, {}, \"{}\"{})", self, quote(start), roles, list);
  }
  // The compiler sees that two reads are of the same bytes only in a local copy.
  return fmt::format(
      "extern \"C\" __global__ void {0}(bool* to_) {{ alignas({1}) char from_[{2}]; "
      "memcpy(from_, ptxbind_lists::values_, {2}); to_[0] = {3}; "
      "to_[1] = sizeof(ptxbind_lists::converts_<{1}>(*({4}*)from_)) == 1; }}\n",
      symbol, self, definition.size, tests, source_spelling(*items.front().type));
}

/// In the source `Light{1, 2}` ends its `Vec` after the 1 if a number converts to a `Vec`. A mirror would put
/// the 2 in the `Vec` too, so it must refuse the list.
class HolderCheck {
 public:
  explicit HolderCheck(std::span<Definition> definitions) : definitions_(definitions) {}

  void skip(std::size_t index) { done_.insert(index); }

  void check(std::size_t index) {
    if (!done_.insert(index).second) return;
    Definition& holder = definitions_[index];
    for (const Member& member : holder.members) {
      const Type& core = innermost(member.type);
      if (core.kind != Type::Kind::defined) continue;
      check(core.definition);
      const Definition& inner = definitions_[core.definition];
      if (!inner.takes_one_value || inner.refuses_lists) continue;
      const bool is_last = &member == &holder.members.back() || holder.kind == Definition::Kind::union_;
      const bool ends_list = is_last && member.type.size == core.size && !inner.is_unnamed();
      (ends_list || holder.is_unnamed() ? holder.takes_one_value : holder.refuses_lists) = true;
    }
  }

 private:
  std::span<Definition> definitions_;
  std::set<std::size_t> done_;
};

}  // namespace

void decide_on_lists(std::span<Definition> definitions, std::size_t first, const CompileWith& compile) {
  HolderCheck holders(definitions);
  std::vector<Question> questions;
  for (std::size_t i = first; i < definitions.size(); ++i) {
    Definition& definition = definitions[i];
    if (!definition.refuses_lists || definition.kind != Definition::Kind::structure || definition.has_base ||
        definition.size > most_bytes_to_compare)
      continue;
    const std::vector<ListItem> items = list_items(definition);
    if (items.empty() || items.size() > longest_list) continue;
    // Its last member must be given, so a list whose values slip into an earlier one does not compile.
    if (definition.start == Definition::Start::unknown &&
        definition.members.back().type.kind != Type::Kind::array)
      holders.skip(i);
    const std::string symbol = fmt::format("ptxbind_list_{}", questions.size());
    const auto read_answer = [&definition, symbol, has_several = items.size() > 1](const ir::Module& module) {
      const ir::Function* kernel = module.find_function(symbol);
      const std::string answer = kernel != nullptr ? constant_stores(*kernel, 2).value_or("") : "";
      if (answer.size() != 2) return;
      definition.refuses_lists = answer[0] != 1;
      definition.takes_one_value = has_several && answer[1] != 0;
    };
    // nvcc reports a constructor that needs the host without the line that asked for it.
    const std::string& source = definition.name.source;
    questions.push_back({symbol,
                         {{kernel_for(definition, items, definitions, symbol)}},
                         read_answer,
                         fmt::format("\"{}::{}\"", source, split_outside_brackets(source, "::").back())});
  }
  ask(questions, fmt::format(list_preamble, most_bytes_to_compare), compile);
  for (std::size_t i = 0; i < first; ++i) holders.skip(i);
  for (std::size_t i = first; i < definitions.size(); ++i) holders.check(i);
}

}  // namespace ptxbind::generator

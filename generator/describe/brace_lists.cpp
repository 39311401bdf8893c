#include "describe/brace_lists.hpp"

#include <fmt/core.h>

#include "describe/constant_stores.hpp"
#include "describe/types.hpp"
#include "text/literal.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::uint64_t most_bytes_to_compare = 256;
constexpr std::size_t longest_list = 32;

// `agrees_` takes the first few members, with values that the compiler cannot know, so it comes out as the
// constant 1 only if it holds for all values. `roles_` marks each byte as given, omitted or padding.
// `Like_` converts to whatever the mirror's member might take, and so fits a constructor only if that has no
// rival with as many parameters.
constexpr std::string_view list_preamble = R"(
namespace ptxbind_lists {{
__device__ char values_[{0}];
template <bool> struct Is_ {{}};
template <bool> struct If_ {{}};
template <> struct If_<true> {{ typedef void type_; }};
template <class U_> struct Sort_ {{ enum {{ value_ = __is_class(U_) || __is_union(U_) }}; }};
template <class U_> struct Sort_<U_*> {{ enum {{ value_ = 2 }}; }};
template <class U_> struct Sort_<const U_> : Sort_<U_> {{}};
template <class T_, class A_> struct Like_ {{
  template <class U_, class = typename If_<+Sort_<U_>::value_ == +Sort_<A_>::value_ && !__is_base_of(T_, U_)>::type_>
  __host__ __device__ operator U_() const;
}};
template <class A_> __host__ __device__ const A_& any_();
template <class T_, class... A_> __host__ __device__ auto takes_(int) -> decltype(void(T_{{any_<A_>()...}}), char());
template <class T_, class... A_> __host__ __device__ long takes_(...);

template <class T_, class... A_> __device__ __forceinline__ void make_(Is_<false>, void*, const A_&...) {{}}
template <class T_, class... A_> __device__ __forceinline__ void make_(Is_<true>, void* to_, const A_&... given_) {{
  ::new (ptxbind_place_{{to_}}) T_{{given_...}};
}}

template <class T_, class... A_>
__device__ __forceinline__ bool agrees_(const char* from_, const char* start_, const char* roles_, const A_&... given_) {{
  constexpr bool is_taken_ = sizeof(takes_<T_, A_...>(0)) == 1;
  constexpr bool has_no_rival_ = __is_constructible(T_, Like_<T_, A_>...);
  if (!is_taken_ || !has_no_rival_) return !is_taken_ && !has_no_rival_;
  alignas(T_) char made_[sizeof(T_)];
  make_<T_>(Is_<is_taken_>(), made_, given_...);
  bool same_ = true;
#pragma unroll
  for (unsigned i_ = 0; i_ < sizeof(T_); ++i_)
    same_ &= roles_[i_] == '.' || made_[i_] == (roles_[i_] == 'G' ? from_[i_] : start_[i_]);
  return same_;
}}
}}
)";

/// A member, or an element of an array that is one.
struct ListItem {
  const Type* type;
  std::uint64_t offset;
};

/// Empty if one cannot be given to a constructor.
std::vector<ListItem> list_items(const Definition& definition) {
  std::vector<ListItem> items;
  for (const Member& member : definition.members) {
    const Type& type = innermost(member.type);
    if (member.bit_width > 0 || member.name.empty() || type.size == 0) return {};
    for (std::uint64_t at = 0; at < member.type.size; at += type.size)
      items.push_back({&type, member.bit_offset / 8 + at});
  }
  return items;
}

std::string kernel_for(const Definition& definition, std::span<const ListItem> items,
                       const std::string& symbol) {
  std::string start = definition.initial_bytes;
  start.resize(definition.size);
  std::string roles(definition.size, '.');
  for (const ListItem& item : items) roles.replace(item.offset, item.type->size, item.type->size, 'O');
  std::string list;
  std::string tests = "true";
  for (const ListItem& item : items) {
    roles.replace(item.offset, item.type->size, item.type->size, 'G');
    list += fmt::format(", *({}*)(from_ + {})", source_spelling(*item.type), item.offset);
    const bool compiles_on_mirror = definition.start != Definition::Start::unknown ||
                                    8 * item.offset >= definition.members.back().bit_offset;
    if (compiles_on_mirror) {
      tests += fmt::format(" & ptxbind_lists::agrees_< ::{}>(from_, {}, \"{}\"{})", definition.name.source,
                           quote(start), roles, list);
    }
  }
  // The compiler sees that two reads are of the same bytes only in a local copy.
  return fmt::format(
      "extern \"C\" __global__ void {0}(bool* to_) {{ alignas(::{1}) char from_[{2}]; "
      "memcpy(from_, ptxbind_lists::values_, {2}); *to_ = {3}; }}\n",
      symbol, definition.name.source, definition.size, tests);
}

}  // namespace

void allow_faithful_lists(std::span<Definition> definitions, const CompileWith& compile) {
  std::vector<Question> questions;
  for (Definition& definition : definitions) {
    if (!definition.refuses_lists || definition.kind != Definition::Kind::structure || definition.has_base ||
        definition.size > most_bytes_to_compare)
      continue;
    const std::vector<ListItem> items = list_items(definition);
    if (items.empty() || items.size() > longest_list) continue;
    const std::string symbol = fmt::format("ptxbind_list_{}", questions.size());
    const auto read_answer = [&definition, symbol](const ir::Module& module) {
      const ir::Function* kernel = module.find_function(symbol);
      definition.refuses_lists = kernel == nullptr || constant_stores(*kernel, 1) != "\1";
    };
    questions.push_back({symbol, {{kernel_for(definition, items, symbol)}}, read_answer});
  }
  ask(questions, fmt::format(list_preamble, most_bytes_to_compare), compile);
}

}  // namespace ptxbind::generator

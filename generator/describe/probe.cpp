#include "describe/probe.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "describe/names.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

// C++11 with no header. It follows the user's macros, hence the trailing underscores.
constexpr std::string_view probe_preamble = R"(
namespace ptxbind_probe {
template <class T_> struct Core_ { typedef T_ type_; };
template <class T_> struct Core_<T_*> : Core_<T_> {};
template <class T_> struct Core_<T_* __restrict__> : Core_<T_> {};
template <class T_> struct Core_<T_&> : Core_<T_> {};
template <class T_> struct Core_<T_[]> : Core_<T_> {};
template <class T_, decltype(sizeof 0) N_> struct Core_<T_[N_]> : Core_<T_> {};
template <class T_> struct Bare_ { typedef T_ type_; };
template <class T_> struct Bare_<const T_> { typedef T_ type_; };
template <class T_> struct Bare_<volatile T_> { typedef T_ type_; };
template <class T_> struct Bare_<const volatile T_> { typedef T_ type_; };
template <class T_, class Less_ = typename Core_<typename Bare_<T_>::type_>::type_> struct Strip_ : Strip_<Less_> {};
template <class T_> struct Strip_<T_, T_> { typedef T_ type_; };
template <class T_> using Plain_ = typename Strip_<T_>::type_;

template <int I_, class... T_> struct Nth_;
template <class H_, class... T_> struct Nth_<0, H_, T_...> { typedef H_ type_; };
template <int I_, class H_, class... T_> struct Nth_<I_, H_, T_...> : Nth_<I_ - 1, T_...> {};
template <class F_, int I_> struct Parameter_;
template <class... T_, int I_> struct Parameter_<void(T_...), I_> : Nth_<I_, T_...> {};

template <class T_, bool = __is_enum(T_)> struct Enum_ { typedef void type_; enum { converts_ = 0 }; };
template <class T_> struct Enum_<T_, true> {
  typedef __underlying_type(T_) type_;
  static __host__ __device__ char test_(int);
  static __host__ __device__ long test_(...);
  enum { converts_ = sizeof(test_(T_())) == 1 };
};

template <class F_, F_* Kernel_> struct Address_ {};
template <class A_, class B_> struct Same_ { typedef short type_; };
template <class A_> struct Same_<A_, A_> { typedef char type_; };

template <class T_> struct Holder_ { char touched_; T_ held_; };
template <int, class T_, class Held_, unsigned long, unsigned long, bool, bool, class, bool, bool>
struct Facts_ { Holder_<Held_>* holder_; };
template <int Id_, class T_, class = void> struct About_ { typedef Facts_<Id_, T_, char, 0, 1, false, false, void, true, true> type_; };
template <bool> struct If_ {};
template <> struct If_<true> { typedef void type_; };
template <int Id_, class T_, class = void> struct Sized_ : About_<Id_, T_> {};
template <int Id_, class T_> struct Sized_<Id_, T_, typename If_<sizeof(T_) != 0>::type_> {
  template <class U_, bool = __is_polymorphic(U_)> struct Pick_ : About_<Id_, U_> {};
  template <class U_> struct Pick_<U_, false> {
    typedef Facts_<Id_, U_, U_, sizeof(U_), alignof(U_), __is_trivially_copyable(U_), Enum_<U_>::converts_ != 0,
                   typename Enum_<U_>::type_, __is_trivially_constructible(U_), __is_aggregate(U_)> type_;
  };
  typedef typename Pick_<T_>::type_ type_;
};
template <class F_> __global__ void answer_(F_ facts_) { facts_.holder_->touched_ = 0; }
}
)";

std::string file_of(std::size_t question) { return fmt::format("ptxbind-question-{}-", question); }

/// Lambdas and the types within a function have no name that code elsewhere could write.
bool can_be_written(std::string_view type) {
  return !contains(type, "{") && !contains(type, ")::") && !contains(type, ") const::") &&
         !contains(type, "$");
}

}  // namespace

std::string Probe::parameter_of(const std::string& kernel, std::size_t index) {
  return fmt::format("ptxbind_probe::Parameter_<decltype(::{}), {}>::type_", kernel, index);
}

std::string Probe::member_of(const std::string& type, const std::string& member) {
  return fmt::format("decltype(ptxbind_probe::Plain_<{} >::{})", type, member);
}

std::string Probe::base_of(const std::string& type, const std::string& base) {
  return fmt::format("struct ptxbind_probe::Plain_<{} >::{}", type, base);
}

const Facts* Probe::ask(const std::string& type) {
  const auto [found, is_new] = numbers_.emplace(type, questions_.size());
  if (is_new) questions_.push_back({type, can_be_written(type) ? State::open : State::withdrawn});
  const Question& question = questions_[found->second];
  return question.state == State::answered ? &question.facts : nullptr;
}

bool Probe::is_same_kernel(const std::string& instance, const std::string& shorter) {
  const Facts* facts =
      ask(fmt::format("ptxbind_probe::Same_<ptxbind_probe::Address_<decltype(::{0}), &::{0} >, "
                      "ptxbind_probe::Address_<decltype(::{0}), &::{1} > >::type_",
                      instance, shorter));
  return facts != nullptr && facts->name == "char";
}

bool Probe::was_withdrawn(const std::string& type) const {
  const auto found = numbers_.find(type);
  return found != numbers_.end() && questions_[found->second].state == State::withdrawn;
}

bool Probe::has_open_questions() const {
  return std::ranges::find(questions_, State::open, &Question::state) != questions_.end();
}

std::string Probe::code() const {
  std::string text;
  for (std::size_t i = 0; i < questions_.size(); ++i) {
    if (questions_[i].state == State::withdrawn) continue;
    // An explicit instantiation may name private members.
    text += fmt::format(
        "#line 1 \"{}\"\n"
        "template __global__ void ptxbind_probe::answer_("
        "ptxbind_probe::Sized_<{}, ptxbind_probe::Plain_<{} > >::type_);\n",
        file_of(i), i, questions_[i].type);
  }
  return text.empty() ? text : std::string(probe_preamble) + text;
}

void Probe::read_answers(const ir::Module& module, const dwarf::DebugInfo& debug) {
  for (Question& question : questions_) question.state = State::withdrawn;
  for (const ir::Function& function : module.functions) {
    if (!function.name.starts_with("_ZN13ptxbind_probe7answer_")) continue;
    const auto parameters = demangle(function.name).parameters;
    const dwarf::Entry* kernel = debug.find(function.name);
    if (!parameters || kernel == nullptr) continue;
    const std::vector<std::string> told = template_arguments(parameters->at(0)).value();
    const dwarf::Entry* facts = unqualified(kernel->children_with(dwarf::Tag::parameter).at(0)->type);
    const dwarf::Entry* holder = unqualified(unqualified(facts->children.at(0)->type)->type);

    Question& question = questions_.at(std::stoul(told.at(0)));
    question.state = State::answered;
    question.facts = {.name = told.at(1),
                      .size = std::stoul(told.at(3)),
                      .alignment = std::stoul(told.at(4)),
                      .trivially_copyable = told.at(5) == "true",
                      .converts_to_int = told.at(6) == "true",
                      .underlying = told.at(7),
                      .trivially_constructible = told.at(8) == "true",
                      .is_aggregate = told.at(9) == "true",
                      .entry = unqualified(holder->children.at(1)->type)};
  }
}

void Probe::withdraw(std::string_view log) {
  bool blamed = false;
  for (std::size_t i = 0; i < questions_.size(); ++i) {
    if (questions_[i].state == State::withdrawn || !contains(log, file_of(i))) continue;
    questions_[i].state = State::withdrawn;
    blamed = true;
  }
  if (blamed) return;
  for (Question& question : questions_) {
    if (question.state == State::open) question.state = State::withdrawn;
  }
}

}  // namespace ptxbind::generator

// The generator's small pure functions.
#include <cmath>
#include <random>

#include <ptxbind/half.hpp>

#include "compile/stable_ptx.hpp"
#include "describe/names.hpp"
#include "describe/scopes.hpp"
#include "source.hpp"
#include "support/test.hpp"
#include "text/identifier.hpp"
#include "text/literal.hpp"

using namespace ptxbind::generator;
using Strings = std::vector<std::string>;

TEST_CASE("any bytes survive as literals, whatever happens to the ends of lines") {
  std::mt19937 random(1);
  std::string bytes = "?\?/ \\\n*/ \"\t \n\r\n\0017";
  for (int i = 0; i < 5000; ++i) bytes += static_cast<char>(random());
  std::string mangled;
  for (const char c : quote_lines(bytes)) {
    REQUIRE((c == '\n' || (c >= ' ' && c <= '~')));
    mangled += c == '\n' ? " \r\n" : std::string(1, c);
  }
  CHECK(literals_of(mangled) == bytes);
}

TEST_CASE("names become identifiers") {
  CHECK(identifier("fill") == "fill");
  CHECK(identifier("delete") == "delete_");
  CHECK(identifier("3d-blur") == "_3d_blur");
  CHECK(identifier("$") == "unnamed");
  std::set<std::string> taken;
  CHECK(Strings{claim("x", taken), claim("x", taken), claim("x", taken)} == Strings{"x", "x_", "x_2"});
}

TEST_CASE("--instantiate patterns expand") {
  CHECK(expand_instances("f<{float,Pair<a,b>},{2, 4}>") ==
        Strings{"f<float,2>", "f<float,4>", "f<Pair<a,b>,2>", "f<Pair<a,b>,4>"});
  for (const char* pattern :
       {"f", "<int>", "f<{a>", "f<a}>", "f<{}>", "f<{a,{b}}>", "f<int>; int x<1>", "f<\n#error\n>"}) {
    CHECK_THROWS_WITH(expand_instances(pattern), mentions("write it like"));
  }
  std::string huge = "f<";
  for (int i = 0; i < 40; ++i) huge += "{1,2},";
  CHECK_THROWS_WITH(expand_instances(huge + "1>"), mentions("more than 20000"));
}

TEST_CASE("symbols demangle into a name and parameters") {
  const Demangled function = demangle("_ZN2ns1kIfLi3EEEvPT_PFfffE");
  CHECK(function.name == "ns::k<float, 3>");
  CHECK(function.parameters == Strings{"float*", "float (*)(float, float)"});
  CHECK_FALSE(demangle("f").parameters);
  CHECK(identity_of("_Z1kN6thrust23THRUST_300001_SM_800_NS7complexIfEE") == "k(thrust::complex<float>)");
}

TEST_CASE("the hash of a path is taken out of symbols") {
  CHECK(stabilize_symbols("_ZN2v232_GLOBAL__N__0123abcd_4_a_cu_main1kEv") == "_ZN2v212_GLOBAL__N_11kEv");
  CHECK(stabilize_symbols("my_INTERNAL_kernel") == "my_INTERNAL_kernel");
}

TEST_CASE("namespaces of extern C kernels are found past comments, strings and bodies") {
  const Scopes scopes(read_outline(R"(
    namespace a { /* } */ const char* s = "}"; struct B { void f() {} };
    inline namespace v1 { namespace c::d { extern "C" { __global__ void inner(int) {} } } }
    extern "C" __global__ void __launch_bounds__(1'024) outer() {}
    __global__ void global() {} }
    extern "C" __global__ void global() {})"));
  CHECK(scopes.qualify("inner") == "a::c::d::inner");
  CHECK(scopes.qualify("outer") == "a::outer");
  CHECK(scopes.qualify("global") == "global");
  CHECK(scopes.split("a::v1::c::T<a::B>") == Strings{"a", "c", "T<a::B>"});
  CHECK_FALSE(scopes.is_namespace("a::B"));
}

TEMPLATE_TEST_CASE("every 16-bit float survives a trip through float", "", ptxbind::half, ptxbind::bfloat16) {
  int changed = 0;
  for (int bits = 0; bits < 0x10000; ++bits) {
    const float value = TestType::from_bits(bits);
    changed += !std::isnan(value) && TestType(value).bits() != bits ? 1 : 0;
  }
  CHECK(changed == 0);
  STATIC_REQUIRE(TestType(-0.375) == -0.375F);
}

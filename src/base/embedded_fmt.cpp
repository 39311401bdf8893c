// The compiled part of fmt, for the static library: Debian and Ubuntu have no libfmt.a to link.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace ptxbind {

// Taking their addresses emits them, as weak symbols that give way to a program's own fmt.
[[gnu::used]] constexpr std::string (*embedded_format)(fmt::string_view, fmt::format_args) = fmt::vformat;
[[gnu::used]] constexpr auto embedded_format_to = fmt::detail::vformat_to<char>;
[[gnu::used]] constexpr auto embedded_format_error = fmt::detail::throw_format_error;
[[gnu::used]] constexpr auto embedded_assertion = fmt::detail::assert_fail;

}  // namespace ptxbind

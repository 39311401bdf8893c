#include "sim/isa/system_calls.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "sim/isa/types.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"
#include "sim/machine/heap.hpp"

namespace ptxbind::sim {
namespace {

template <class T>
T read(const Caller& caller, Address address) {
  T value;
  std::memcpy(&value, locate(caller.warp, caller.op, caller.lane, address, sizeof value, Access::read),
              sizeof value);
  return value;
}

std::string read_text(const Caller& caller, Address address) {
  if (address == 0) return "(null)";
  std::string text;
  while (const char letter = read<char>(caller, address + text.size())) text += letter;
  return text;
}

/// Formats one call of printf. The host's printf sees only single conversions that were checked here.
class Printer {
 public:
  explicit Printer(const Caller& caller) : caller_(caller), next_argument_(caller.arguments[1]) {}

  std::string format(std::string_view rest) {
    std::string text;
    for (std::size_t start = rest.find('%'); start != std::string_view::npos; start = rest.find('%')) {
      const std::size_t end = rest.find_first_not_of("-+ #0123456789.*hlzjt", start + 1);
      if (end == std::string_view::npos) break;
      text.append(rest.substr(0, start)).append(convert(rest.substr(start, end - start), rest[end]));
      rest.remove_prefix(end + 1);
    }
    return text.append(rest);
  }

  Bits argument_count() const { return argument_count_; }

 private:
  static constexpr std::size_t longest_conversion = 1 << 16;

  template <class T>
  T next() {
    ++argument_count_;
    next_argument_ = align_up(next_argument_, sizeof(T)) + sizeof(T);
    return read<T>(caller_, next_argument_ - sizeof(T));
  }

  template <class T>
  static std::string print(const std::string& conversion, T value) {
    const int length = std::snprintf(nullptr, 0, conversion.c_str(), value);
    std::string text(std::min<std::size_t>(std::max(length, 0), longest_conversion), '\0');
    std::snprintf(text.data(), text.size() + 1, conversion.c_str(), value);
    return text;
  }

  std::string convert(std::string_view prefix, char kind) {
    std::string flags;
    for (const char letter : prefix.substr(0, prefix.find_first_of("hlzjt")))
      flags += letter == '*' ? std::to_string(next<s32>()) : std::string(1, letter);
    const auto is_one_of = [&](std::string_view kinds) { return kinds.find(kind) != std::string_view::npos; };
    if (is_one_of("diouxX")) {
      if (prefix.find_first_of("lzjt") != std::string_view::npos)
        return print(flags + "ll" + kind, next<long long>());
      return print(flags +
                       (prefix.ends_with("hh")  ? "hh"
                        : prefix.ends_with('h') ? "h"
                                                : "") +
                       kind,
                   next<int>());
    }
    if (is_one_of("aAeEfFgG")) return print(flags + kind, next<double>());
    if (kind == 'c') return print(flags + kind, next<int>());
    if (kind == 'p') return print(flags + kind, next<void*>());
    if (kind == 's') return print(flags + kind, read_text(caller_, next<Address>()).c_str());
    return kind == '%' ? "%" : std::string(prefix) + kind;
  }

  const Caller& caller_;
  Address next_argument_;
  Bits argument_count_ = 0;
};

Bits print_formatted(const Caller& caller) {
  if (caller.arguments[0] == 0) return to_bits(-1);
  Printer printer(caller);
  const std::string text = printer.format(read_text(caller, caller.arguments[0]));
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  return printer.argument_count();
}

Bits fail_assertion(const Caller& caller) {
  const auto [condition, file, line, function] = caller.arguments;
  caller.warp.fault(
      caller.op, caller.lane, Status::assertion_failed,
      fmt::format("{}:{}: {}: assertion `{}` failed", read_text(caller, file), from_bits<u32>(line),
                  read_text(caller, function), read_text(caller, condition)));
}

Bits call_malloc(const Caller& caller) {
  return caller.warp.block().launch().heap->allocate(caller.arguments[0]);
}

Bits call_free(const Caller& caller) {
  const Address address = caller.arguments[0];
  if (address != 0 && !caller.warp.block().launch().heap->free(address)) {
    caller.warp.fault(caller.op, caller.lane, Status::launch_failed,
                      fmt::format("free of {:#x}, which is not a live result of malloc", address));
  }
  return 0;
}

}  // namespace

std::span<const SystemCall> system_calls() {
  static constexpr SystemCall calls[] = {{"vprintf", print_formatted},
                                         {"__assertfail", fail_assertion},
                                         {"malloc", call_malloc, true},
                                         {"free", call_free, true}};
  return calls;
}

}  // namespace ptxbind::sim

// The compiler's flags. Each does what it does under nvcc, or is refused.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "options.hpp"

namespace ptxbind::generator {

/// Whether the word is one of nvcc's flags that we know by name.
bool is_nvcc_flag(std::string_view word);

/// Whether the next word is this flag's value.
bool takes_next_word(std::string_view flag);

/// Paths and definitions get the same care as our own -I and -D, and option files are read.
void add_compiler_flags(std::span<const std::string> words, Options& options);

/// nvcc takes flags from these variables too, unseen by us. Throws if one of them would need our help.
void check_environment_flags();

}  // namespace ptxbind::generator

#pragma once

#include <string_view>

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// The newest PTX whose directives and instructions we have listed. Later text may hold others.
inline constexpr Version newest_known_version{9, 0};

enum class Bodies : bool { skip, keep };

/// Parses PTX text. Any opcode is accepted; malformed text throws an Error that starts with "line N: ".
/// So does text past the limits in limits.hpp.
/// `Bodies::skip` leaves each function's body empty, for callers that need only signatures and variables.
Module parse(std::string_view text, Bodies bodies = Bodies::keep);

/// Parses part of a function's body, for a rewrite to insert.
std::vector<Statement> parse_statements(std::string_view text);

}  // namespace ptxbind::ir

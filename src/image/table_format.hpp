// A table as one run of bytes with no pointers in it, so that it can be found in any binary.
//
//   ptxbind table <format> <plain|zstd> <bytes> <checksum>\n<content>
//
// The content, once decompressed, is a line of JSON and then the bodies. Users check these in: a released
// format must stay readable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "image/table.hpp"

namespace ptxbind::image {

inline constexpr int table_format = 1;

enum class Compression : bool { none, zstd };

std::string write_table(const Table& table, Compression compression = Compression::none);

/// Throws for a damaged table or one of a newer format.
Table read_table(std::string_view bytes);

/// The tables within a library or executable.
std::vector<std::string_view> find_tables(std::string_view file);

}  // namespace ptxbind::image

// A module as a C++ header and source.
#pragma once

#include <string>

#include "describe/description.hpp"
#include "emit/host_headers.hpp"
#include "emit/wrappers.hpp"
#include "image/table_format.hpp"

namespace ptxbind::generator {

struct CppSettings {
  std::string root_namespace{};
  HostHeaders host{};
  image::Compression compression = image::Compression::none;
};

/// For each kernel, a comment that names its images, or nothing if all have it.
std::vector<std::string> availability_notes(const image::Table& table);

/// The files are to be named after the table, and to lie side by side.
CppText emit_cpp(const Description& description, const image::Table& table, const CppSettings& settings);

}  // namespace ptxbind::generator

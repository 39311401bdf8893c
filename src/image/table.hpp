// A module's images and the description of its kernels: what a generated file stores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <ptxbind/value_type.hpp>

#include "image/target.hpp"

namespace ptxbind::image {

struct Image {
  Target target{};
  Format format = Format::ptx;
  ir::Version version{};  ///< of a cubin: the PTX version of the toolkit that made it
  std::size_t body = 0;   ///< index into Table::bodies
};

struct Parameter {
  std::string name{};
  std::string spelling{};  ///< `const float*`, for messages
  ValueType type{};
  ValueType element{};  ///< of a pointer
  std::uint32_t alignment = 1;
  std::vector<std::uint32_t> pointer_offsets{};  ///< of a record's pointer members
  bool operator==(const Parameter&) const = default;
};

struct Kernel {
  std::string name{};                  ///< qualified, with template arguments: `fluid::advect<float, 3>`
  std::vector<std::string> symbols{};  ///< the entry's name in each image; empty where the image lacks it
  std::vector<Parameter> parameters{};
  std::string refusal{};  ///< why it cannot be launched safely; empty if it can
  std::string alias{};    ///< the name with enumerators in place of numbers, if it has any
};

struct Variable {
  std::string name{};
  std::vector<std::string> symbols{};  ///< as for a kernel
};

struct Table {
  std::string name{};
  std::vector<Image> images{};
  /// Each distinct body once. PTX starts right after the name in `.target`, so targets can share it.
  std::vector<std::string> bodies{};
  std::vector<Kernel> kernels{};
  std::vector<Variable> variables{};
};

/// Adds PTX text as an image, with the target and version that it states.
void add_ptx(Table& table, std::string_view text);

void add_cubin(Table& table, Target target, ir::Version toolkit, std::string_view bytes);

/// The driver and ptxas refuse any other byte, even in a comment or a file's name. Each becomes a `?`.
std::string ascii_only(std::string_view ptx);

/// What the driver loads.
std::string code_of(const Table& table, const Image& image);

/// The oldest driver that loads the image.
CudaVersion oldest_driver(const Image& image);

/// `sm_80` or `sm_80 cubin`
std::string to_string(const Image& image);

/// `axpy(float, const float*, float*, int)`
std::string signature_of(const Kernel& kernel);

/// What bare PTX tells of a parameter: its width, and whether it is a float.
Parameter describe_parameter(const ir::Variable& parameter, std::size_t index);

/// A table of one image, whose kernels and variables go by their PTX names.
Table table_from_ptx(std::string_view name, std::string_view text);

}  // namespace ptxbind::image

// The functions of a cuda2go wrapper, whose forks name and format them in their own ways.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxbind::generator {

struct GoParameter {
  std::string name{};
  std::string type{};
};

/// The parameters before `cfg *config` of the function that launches a kernel, such as `k_NAME_async` or
/// `kNameAsync`. If the file has one kernel and one such function, its name does not matter.
std::optional<std::vector<GoParameter>> find_go_parameters(std::string_view go, std::string_view kernel,
                                                           bool is_only_kernel);

}  // namespace ptxbind::generator

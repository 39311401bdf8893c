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

struct GoFunction {
  std::string name{};
  std::vector<GoParameter> parameters{};  ///< those before `cfg *config`
  bool takes_config = false;
};

/// The function that launches a kernel, such as `k_NAME_async` or
/// `kNameAsync`. If the file has one kernel and one such function, its name does not matter.
std::optional<GoFunction> find_go_function(std::string_view go, std::string_view kernel, bool is_only_kernel);

}  // namespace ptxbind::generator

#include <algorithm>
#include <climits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "image/choice.hpp"
#include "inspect.hpp"
#include "text/strings.hpp"

namespace ptxbind::command {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const image::Kernel& kernel, const image::Table& table) {
  Json result{{"name", kernel.name}, {"parameters", Json::array()}, {"images", Json::array()}};
  for (const image::Parameter& parameter : kernel.parameters) {
    result["parameters"].push_back(
        {{"name", parameter.name}, {"type", parameter.spelling}, {"bytes", parameter.type.size}});
  }
  for (std::size_t i = 0; i < table.images.size(); ++i) {
    if (!kernel.symbols[i].empty()) result["images"].push_back(to_string(table.images[i]));
  }
  if (!kernel.refusal.empty()) result["refusal"] = kernel.refusal;
  return result;
}

Json describe_choice(const image::Table& table, const image::Machine& machine) {
  Json result{{"image", nullptr}, {"rejected", Json::array()}};
  for (const auto& [index, rejection] : image::rank(table.images, machine)) {
    const std::string name = to_string(table.images[index]);
    if (rejection.empty() && result["image"].is_null()) {
      result["image"] = name;
    } else {
      result["rejected"].push_back(
          {{"image", name}, {"reason", rejection.empty() ? "would run, but ranks lower" : rejection}});
    }
  }
  if (result["image"].is_null()) result["remedy"] = image::remedy(table.images, machine);
  return result;
}

Json describe(const image::Table& table, const InspectRequest& request) {
  Json result{{"name", table.name},
              {"images", Json::array()},
              {"kernels", Json::array()},
              {"variables", Json::array()}};
  for (const image::Image& image : table.images) {
    result["images"].push_back({{"target", to_string(image.target)},
                                {"format", image.format == image::Format::ptx ? "ptx" : "cubin"},
                                {"ptx_version", image::to_string(image.version)},
                                {"oldest_driver", to_string(oldest_driver(image))},
                                {"body", image.body},
                                {"bytes", table.bodies[image.body].size()}});
  }
  for (const image::Kernel& kernel : table.kernels) result["kernels"].push_back(describe(kernel, table));
  for (const image::Variable& variable : table.variables) result["variables"].push_back(variable.name);
  if (request.sm)
    result["choice"] =
        describe_choice(table, {*request.sm, request.driver.value_or(image::CudaVersion{INT_MAX})});
  return result;
}

std::string text(const Json& string) { return string.get<std::string>(); }

void print(const Json& module) {
  fmt::print("module {}\n", text(module["name"]));
  for (const Json& image : module["images"]) {
    fmt::print("  image    {:8} {:9} drivers from CUDA {:5} body {} ({} bytes)\n", text(image["target"]),
               image["format"] == "ptx" ? "PTX " + text(image["ptx_version"]) : "cubin",
               text(image["oldest_driver"]), image["body"].dump(), image["bytes"].dump());
  }
  for (const Json& kernel : module["kernels"]) {
    const auto declaration = [](const Json& parameter) {
      return text(parameter["type"]) + ' ' + text(parameter["name"]);
    };
    fmt::print("  kernel   {}({})\n", text(kernel["name"]),
               generator::join(kernel["parameters"], ", ", declaration));
    if (kernel["images"].size() < module["images"].size())
      fmt::print("           only in {}\n", generator::join(kernel["images"], ", ", text));
    if (kernel.contains("refusal")) fmt::print("           refused: {}\n", text(kernel["refusal"]));
  }
  for (const Json& variable : module["variables"]) fmt::print("  variable {}\n", text(variable));
  if (!module.contains("choice")) return;
  const Json& choice = module["choice"];
  fmt::print("  chosen   {}\n",
             choice["image"].is_null() ? "none. " + text(choice["remedy"]) : text(choice["image"]));
  for (const Json& loser : choice["rejected"])
    fmt::print("           {}: {}\n", text(loser["image"]), text(loser["reason"]));
}

}  // namespace

int inspect(const InspectRequest& request) {
  Json modules = Json::array();
  for (const image::Table& table : generator::read_tables(request.file))
    modules.push_back(describe(table, request));
  if (request.json) {
    fmt::print("{}\n", Json{{"modules", modules}}.dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    for (const Json& module : modules) print(module);
  }
  const auto runs = [](const Json& module) {
    return !module.contains("choice") || !module["choice"]["image"].is_null();
  };
  return std::all_of(modules.begin(), modules.end(), runs) ? 0 : 1;
}

}  // namespace ptxbind::command

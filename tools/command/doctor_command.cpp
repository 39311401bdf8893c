#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <ptxbind/diagnose.hpp>
#include <ptxbind/error.hpp>

#include "commands.hpp"
#include "compile/toolkit.hpp"
#include "text/strings.hpp"

namespace ptxbind::command {
namespace {

using Json = nlohmann::ordered_json;

Json describe_toolkit() {
  try {
    const generator::Toolkit toolkit = generator::find_toolkits({}).front();
    Json targets = Json::array();
    for (const int sm : toolkit.capabilities) targets.push_back(to_string(image::Target{sm}));
    return {{"nvcc", toolkit.nvcc.string()}, {"version", to_string(toolkit.version)}, {"targets", targets}};
  } catch (const Error& error) {
    return {{"problem", error.what()}};
  }
}

Json describe(const Diagnosis& diagnosis, const Json& toolkit) {
  const Json version =
      diagnosis.driver_version == 0 ? Json() : Json(to_string(image::CudaVersion{diagnosis.driver_version}));
  Json result{{"driver", {{"library", diagnosis.driver}, {"version", version}}},
              {"devices", Json::array()},
              {"problems", Json::array()},
              {"toolkit", toolkit}};
  for (const auto& [ordinal, name, capability, memory_bytes] : diagnosis.devices) {
    result["devices"].push_back({{"ordinal", ordinal},
                                 {"name", name},
                                 {"capability", image::capability_name(capability)},
                                 {"memory_bytes", memory_bytes}});
  }
  for (const auto& [cause, remedy] : diagnosis.problems)
    result["problems"].push_back({{"cause", cause}, {"remedy", remedy}});
  return result;
}

}  // namespace

int doctor(bool json) {
  const Diagnosis diagnosis = diagnose();
  const Json toolkit = describe_toolkit();
  const auto text = [](const Json& string) { return string.get<std::string>(); };
  if (json) {
    fmt::print("{}\n", describe(diagnosis, toolkit).dump(2, ' ', false, Json::error_handler_t::replace));
  } else if (toolkit.contains("problem")) {
    fmt::print("{}toolkit: {}\n", to_string(diagnosis), text(toolkit["problem"]));
  } else {
    fmt::print("{}toolkit: CUDA {} ({}), for {}\n", to_string(diagnosis), text(toolkit["version"]),
               text(toolkit["nvcc"]), generator::join(toolkit["targets"], " ", text));
  }
  // A machine that only runs programs needs no toolkit.
  return diagnosis.problems.empty() ? 0 : 1;
}

}  // namespace ptxbind::command

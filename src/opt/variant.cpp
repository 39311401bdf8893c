#include "opt/variant.hpp"

namespace ptxbind::opt {

ir::PipelineOptions Variant::options() const {
  ir::PipelineOptions options;
  if (bakes) options.passes.emplace_back("bake");
  if (signal) options.passes.emplace_back("dependent-launch");
  return options;
}

std::string to_string(const Variant& variant) { return variant.bakes ? "baked" : "plain"; }

Variant likeliest_variant(bool bakes) { return {.bakes = bakes}; }

std::vector<Variant> variants_to_time(const ir::Shape& /*shape*/) { return {{.bakes = true}}; }

std::vector<Variant> refinements(const Variant& /*fastest*/, const Measurement& /*measurement*/) {
  return {};
}

}  // namespace ptxbind::opt

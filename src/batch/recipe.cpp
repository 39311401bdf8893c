#include "batch/recipe.hpp"

#include <algorithm>

namespace ptxbind::detail {

std::string to_string(const Recipe& recipe) {
  std::string text = recipe.in_parallel ? "parallel branches" : "chain";
  if (recipe.merge) text += ", merge";
  if (recipe.fuse) text += ", fuse";
  if (recipe.bake) text += ", bake";
  if (recipe.signal)
    text += recipe.signal == ir::Signal::early ? ", early dependent launch" : ", dependent launch";
  return text;
}

std::vector<Recipe> recipes_for(const BatchOptions& options, bool has_dependent_launch) {
  using ir::Signal;
  // No rewrite wins at every size, so each is left out of one recipe.
  constexpr Recipe candidates[] = {
      {.merge = true, .fuse = true, .bake = true, .signal = Signal::early},
      {.merge = true, .fuse = true, .bake = true, .signal = Signal::at_exit},
      {.merge = true, .fuse = true, .bake = true, .in_parallel = true, .signal = Signal::early},
      {.merge = true, .bake = true, .signal = Signal::early},
      {.merge = true, .fuse = true, .signal = Signal::early},
      {.fuse = true, .bake = true, .signal = Signal::at_exit},
      {.in_parallel = true},
  };
  std::vector<Recipe> recipes;
  for (Recipe recipe : candidates) {
    recipe.merge = recipe.merge && options.merge;
    recipe.fuse = recipe.fuse && options.fuse;
    recipe.bake = recipe.bake && options.bake;
    if (!options.dependent_launch || !has_dependent_launch) recipe.signal.reset();
    if (recipe != Recipe{} && std::ranges::find(recipes, recipe) == recipes.end()) recipes.push_back(recipe);
  }
  if (!options.tune) {
    recipes.resize(1);
    // An early signal can double the time of a grid of many short blocks, and only timing shows where.
    if (recipes.front().signal) recipes.front().signal = Signal::at_exit;
  }
  return recipes;
}

}  // namespace ptxbind::detail

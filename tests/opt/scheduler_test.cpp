// Launch graphs in and schedules out, with no driver.
#include "opt/scheduler.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "ir/syntax/parse.hpp"
#include "opt/search.hpp"
#include "support/test.hpp"

using namespace ptxbind;
using namespace ptxbind::opt;

namespace {

using Chains = std::vector<std::vector<NodeId>>;
using Ids = std::vector<std::uint32_t>;

/// Each kernel is (unsigned* out, const unsigned* in), and `body` makes %v from in[i], which is at %from.
std::string kernel(std::string_view name, std::string_view body) {
  return fmt::format(R"(.visible .entry {}(.param .u64 out, .param .u64 in) {{
    .reg .b32 %i, %b, %w, %v, %t; .reg .b64 %to, %from, %offset;
    mov.u32 %i, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %w, %ntid.x; mad.lo.u32 %i, %b, %w, %i;
    mul.wide.u32 %offset, %i, 4;
    ld.param.u64 %to, [out]; ld.param.u64 %from, [in]; add.u64 %to, %to, %offset; add.u64 %from, %from, %offset;
    {}
    st.global.u32 [%to], %v; ret; }}
)",
                     name, body);
}

struct Kernels {
  ir::Module module = ir::parse(
      ".version 7.8 .target sm_90 .address_size 64\n.global .u32 state;\n.const .u32 table;\n"
      ".func quit(.reg .b32 v) { .reg .pred p; setp.eq.u32 p, v, 0; @p exit; ret; }\n" +
      kernel("quitting", "ld.global.u32 %v, [%from]; call quit, (%v);") +
      kernel("increment", "ld.global.u32 %v, [%from]; add.u32 %v, %v, 1;") +
      kernel("twice", "ld.global.u32 %v, [%from]; shl.b32 %v, %v, 1;") +
      kernel("sometimes", ".reg .pred %p; ld.global.u32 %v, [%from]; setp.eq.u32 %p, %v, 0; @%p ret;") +
      kernel("guarded", ".reg .pred %p; ld.global.u32 %v, [%from]; setp.eq.u32 %p, %v, 0; @%p") +
      kernel("sparse", "mad.wide.u32 %to, %b, 16, %to; mov.u32 %v, 0;") +
      kernel("neighbour", "ld.global.u32 %v, [%from+4];") +
      kernel("get_state", "ld.global.u32 %v, [state];") +
      kernel("set_state", "ld.global.u32 %v, [%from]; st.global.u32 [state], %v;") +
      kernel("get_table", "ld.const.u32 %v, [table];") +
      kernel("chase", "ld.global.u64 %from, [%from]; ld.global.u32 %v, [%from];"));
  ir::Index index{module};
};

constexpr std::uint32_t foreign = 99;

struct Launch {
  std::string kernel;  ///< or "call"
  std::uint32_t out;
  std::uint32_t in;
  std::uint32_t blocks = 1;
};

LaunchGraph graph_of(const std::vector<Launch>& launches) {
  static const auto kernels = std::make_shared<Kernels>();
  LaunchGraph graph;
  for (const Launch& launch : launches) {
    const auto id = static_cast<std::uint32_t>(graph.nodes.size());
    Node& node = graph.nodes.emplace_back(Node{.name = launch.kernel,
                                               .is_call = launch.kernel == "call",
                                               .kernel = std::hash<std::string>()(launch.kernel),
                                               .source = {{kernels, &kernels->index}, launch.kernel},
                                               .shape = {{launch.blocks, 1, 1}, {32, 1, 1}},
                                               .parameters = {{"out", 16 * id, 8}, {"in", 16 * id + 8, 8}}});
    for (const std::uint32_t parameter : {0, 1}) {
      const std::uint32_t buffer = parameter == 0 ? launch.out : launch.in;
      node.pointers.push_back(
          {.binding = {.slot = {parameter}, .identity = buffer, .buffer = buffer, .tag = 2 * id + parameter},
           .is_foreign = buffer == foreign,
           .access = {.reads = true, .writes = parameter == 0}});
    }
  }
  return graph;
}

constexpr Gpu gpu{.multiprocessors = 8, .has_dependent_launch = true};
constexpr Strategy everything{.merge = true, .fuse = true, .bake = true, .signal = ir::Signal::early};

std::vector<Ids> dependences_of(const std::vector<Launch>& launches) {
  const Scheduler scheduler(graph_of(launches), gpu);
  std::vector<Ids> all;
  for (const Node& node : scheduler.graph()->nodes) all.push_back(node.after);
  return all;
}

Schedule schedule_of(const std::vector<Launch>& launches, const Strategy& strategy = everything) {
  return Scheduler(graph_of(launches), gpu).schedule(strategy);
}

std::vector<Chains> chains_of(const Schedule& schedule) {
  std::vector<Chains> all;
  for (const Cluster& cluster : schedule.clusters) all.push_back(cluster.chains);
  return all;
}

bool has_refusal(const Cluster& cluster, Remark::Kind kind, ir::Obstacle obstacle) {
  return std::ranges::any_of(cluster.remarks, [&](const Remark& remark) {
    return remark.kind == kind && remark.refusal->kind == obstacle;
  });
}

/// The rounds of a search in which each large cluster takes the time that `time_of` gives.
std::vector<Round> rounds_of(const std::vector<Launch>& launches,
                             const std::function<float(const Cluster&)>& time_of) {
  Search search(graph_of(launches), gpu, {}, [](std::size_t count, const auto& job) {
    for (std::size_t i = 0; i < count; ++i) job(i);
  });
  std::vector<Round> rounds;
  while (std::optional<Round> round = search.next()) {
    for (const Schedule& schedule : round->schedules) {
      for (const Cluster& cluster : schedule.clusters) {
        if (round->purpose == Round::Purpose::time_clusters && cluster.is_large)
          search.record(cluster, {time_of(cluster), 40});
      }
    }
    rounds.push_back(*std::move(round));
  }
  return rounds;
}

}  // namespace

TEST_CASE("a node follows the writers of what it uses, and the readers of what it writes") {
  CHECK(dependences_of({{"twice", 1, 0}, {"twice", 2, 0}, {"twice", 3, 1}, {"twice", 0, 4}}) ==
        std::vector<Ids>{{}, {}, {0}, {0, 1}});
}

TEST_CASE("a module's variable is one more buffer") {
  CHECK(dependences_of({{"get_state", 1, 0},
                        {"get_table", 2, 0},
                        {"set_state", 3, 0},
                        {"twice", 4, 0},
                        {"get_state", 5, 0}}) == std::vector<Ids>{{}, {}, {0}, {}, {2}});
  CHECK(dependences_of({{"get_table", 1, 0}, {"call", 2, 3}, {"twice", 4, 0}, {"call", 5, 6}}) ==
        std::vector<Ids>{{}, {0}, {}, {1}});
}

TEST_CASE("a node whose reach is unknown keeps its place") {
  const Launch unknown = GENERATE(Launch{"chase", 2, 3}, Launch{"twice", 2, foreign});
  CHECK(dependences_of({{"twice", 1, 0}, unknown, {"twice", 4, 5}}) == std::vector<Ids>{{}, {0}, {1}});
  CHECK(schedule_of({unknown}).clusters[0].remarks.at(0).kind == Remark::Kind::keeps_place);
}

TEST_CASE("a chain is fused, and independent launches are merged") {
  CHECK(chains_of(schedule_of({{"twice", 1, 0}, {"increment", 2, 1}})) == std::vector<Chains>{{{0, 1}}});
  const Schedule merged = schedule_of({{"twice", 1, 0}, {"twice", 3, 2}}, {.merge = true});
  CHECK(chains_of(merged) == std::vector<Chains>{{{0}, {1}}});
  CHECK(ir::volume(merged.clusters[0].shape->grid) == 2);
}

TEST_CASE("like chains are fused and merged at once, while the GPU has room") {
  const std::uint32_t blocks = GENERATE(2, 3);
  const Schedule schedule = schedule_of({{"twice", 1, 0, blocks},
                                         {"twice", 3, 2, blocks},
                                         {"increment", 1, 1, blocks},
                                         {"increment", 3, 3, blocks}});
  CHECK(chains_of(schedule) ==
        std::vector<Chains>{blocks == 2 ? Chains{{0, 2}, {1, 3}} : Chains{{0, 1, 2, 3}}});
  CHECK(ir::volume(schedule.clusters[0].shape->grid) == (blocks == 2 ? 4 : 3));
}

TEST_CASE("chains that use their buffers differently are packed, not merged") {
  const Schedule schedule =
      schedule_of({{"twice", 1, 0}, {"twice", 3, 2}, {"increment", 1, 1}, {"increment", 4, 3}});
  CHECK(chains_of(schedule) == std::vector<Chains>{{{0, 2}, {1, 3}}});
  CHECK(std::ranges::count(schedule.clusters[0].remarks, "pack", &Remark::subject) == 1);
}

TEST_CASE("a refusal is data, with a remedy") {
  const Schedule stencil = schedule_of({{"twice", 1, 0}, {"neighbour", 2, 1}});
  REQUIRE(stencil.clusters.size() == 2);
  CHECK(has_refusal(stencil.clusters[0], Remark::Kind::not_fused, ir::Obstacle::shared_element));
  const Schedule shapes = schedule_of({{"twice", 1, 0}, {"increment", 2, 1, 2}});
  CHECK(has_refusal(shapes.clusters[0], Remark::Kind::not_fused, ir::Obstacle::launch_shape));
  CHECK_FALSE(shapes.clusters[0].remarks.back().refusal->remedy().empty());
}

TEST_CASE("a cluster that cannot be used falls back to its nodes") {
  Scheduler scheduler(graph_of({{"twice", 1, 0}, {"increment", 2, 1}}), gpu);
  Schedule schedule = scheduler.schedule(everything);
  settle(schedule, *scheduler.graph(), [](const Cluster& /*cluster*/) {
    return ir::Refusal{"no", ir::Obstacle::size};
  });
  CHECK(chains_of(schedule) == std::vector<Chains>{{{0}}, {{1}}});
  CHECK_FALSE(schedule.is_rewritten());
  CHECK(schedule.clusters[1].after == Ids{0});
}

TEST_CASE("without timing, no kernel signals early") {
  CHECK(safest_strategy({}).signal == ir::Signal::at_exit);
  CHECK(safest_strategy({.dependent_launch = false}).signal == std::nullopt);
}

TEST_CASE("small launches are only timed as whole schedules") {
  const auto rounds = rounds_of({{"twice", 1, 0}, {"increment", 2, 1}, {"neighbour", 3, 2}}, {});
  REQUIRE(rounds.size() == 2);
  CHECK(rounds[0].purpose == Round::Purpose::use);
  CHECK(rounds[1].purpose == Round::Purpose::choose);
  CHECK(rounds[1].schedules.size() > 2);
}

TEST_CASE("each stretch of large launches gets its fastest grouping, and each cluster its fastest variant") {
  const auto time_of = [](const Cluster& cluster) -> float {
    if (cluster.nodes().size() > 1) return cluster.first() == 0 ? 50 : 500;
    return (cluster.first() == 3) == (cluster.kernel != nullptr) ? 90 : 100;
  };
  const auto rounds = rounds_of({{"twice", 1, 0, 512},
                                 {"increment", 2, 1, 512},
                                 {"call", 2, 2},
                                 {"twice", 3, 2, 512},
                                 {"increment", 4, 3, 512}},
                                time_of);
  REQUIRE(rounds.back().purpose == Round::Purpose::choose);
  const Schedule& best = rounds.back().schedules.front();
  REQUIRE(chains_of(best) == std::vector<Chains>{{{0, 1}}, {{2}}, {{3}}, {{4}}});
  CHECK(best.clusters[2].kernel != nullptr);
  CHECK(best.clusters[3].kernel == nullptr);
  CHECK(best.clusters[3].after == Ids{2});
  CHECK_THAT(best.clusters[3].remarks.back().text(), mentions("timed alone: 90.0 us plain; 100.0 us"));
}

TEST_CASE("a variant does not win because the program's work has shrunk since the others were timed") {
  bool is_later_round = false;
  std::vector<Variant> timed;
  const auto time_of = [&](const Cluster& cluster) {
    is_later_round = is_later_round || std::ranges::count(timed, cluster.variant) > 0;
    timed.push_back(cluster.variant);
    const bool is_best = cluster.variant.threads_in_one == 4 && !cluster.variant.reshapes &&
                         !cluster.variant.vectorizes && cluster.variant.registers == 0;
    return (is_best ? 80.0F : 100.0F) * (is_later_round ? 0.5F : 1.0F);
  };
  const auto rounds = rounds_of({{"twice", 1, 0, 512}}, time_of);
  REQUIRE(is_later_round);
  CHECK(to_string(rounds.back().schedules.front().clusters[0].variant) == "hoisted, 4 in one");
}

TEST_CASE("every other large cluster is tried backwards") {
  const auto rounds = rounds_of({{"twice", 1, 0, 512}, {"call", 1, 1}, {"twice", 2, 1, 512}},
                                [](const Cluster& /*cluster*/) { return 100.0F; });
  std::set<std::pair<bool, bool>> directions;
  for (const Schedule& schedule : rounds.back().schedules)
    directions.emplace(schedule.clusters.front().variant.reverses, schedule.clusters.back().variant.reverses);
  CHECK(directions == std::set<std::pair<bool, bool>>{{false, false}, {false, true}, {true, false}});
}

TEST_CASE("a kernel that every rewrite slows stays plain while its neighbours are reversed") {
  const auto rounds = rounds_of(
      {{"twice", 1, 0, 512}, {"call", 1, 1}, {"twice", 2, 1, 512}},
      [](const Cluster& cluster) { return cluster.first() == 0 && cluster.kernel ? 140.0F : 100.0F; });
  bool is_any_reversed = false;
  for (const Schedule& schedule : rounds.back().schedules) {
    if (schedule.is_chosen_by_cluster) CHECK(schedule.clusters.front().kernel == nullptr);
    is_any_reversed |= schedule.clusters.back().variant.reverses;
  }
  CHECK(is_any_reversed);
}

TEST_CASE("every schedule of a random graph has each node once, after what it depends on") {
  const std::vector<std::string> names{"increment", "twice",     "twice", "neighbour",
                                       "get_state", "set_state", "chase", "call"};
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    std::vector<Launch> launches(2 + random() % 10);
    const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(random() % limit); };
    for (Launch& launch : launches)
      launch = {names[below(round % 2 == 0 ? 3 : names.size())], below(8), below(8), 1 + below(8) / 7};
    Scheduler scheduler(graph_of(launches), gpu);
    for (const Strategy& strategy : strategies_to_time({})) {
      INFO("round " << round << ": " << to_string(strategy));
      const Schedule schedule = scheduler.schedule(strategy);
      std::vector<std::set<NodeId>> finished;  // After each cluster.
      std::size_t count = 0;
      for (const Cluster& cluster : schedule.clusters) {
        std::set<NodeId> before;
        for (const std::uint32_t earlier : cluster.after)
          before.insert(finished.at(earlier).begin(), finished.at(earlier).end());
        for (const std::vector<NodeId>& chain : cluster.chains) {
          std::set<NodeId> done = before;
          for (const NodeId node : chain) {
            REQUIRE(std::ranges::includes(done, scheduler.graph()->nodes[node].after));
            done.insert(node);
            ++count;
          }
        }
        for (const NodeId node : cluster.nodes()) before.insert(node);
        finished.push_back(std::move(before));
      }
      std::set<NodeId> all;
      for (const auto& some : finished) all.insert(some.begin(), some.end());
      REQUIRE(count == launches.size());
      REQUIRE(all.size() == launches.size());
    }
  }
}

TEST_CASE("stores are dropped only if they are overwritten or freed before anything can read them") {
  const auto drops = [](const std::vector<Launch>& launches, bool is_freed = false) {
    LaunchGraph graph = graph_of(launches);
    for (Node& node : graph.nodes) {
      for (Pointer& pointer : node.pointers) pointer.is_dead_after = is_freed && pointer.binding.buffer == 1;
    }
    return !Scheduler(std::move(graph), gpu).schedule({.bake = true}).clusters.front().unwritten.empty();
  };
  CHECK(drops({{"twice", 1, 0}, {"twice", 1, 2}}));
  CHECK(drops({{"twice", 1, 0}, {"twice", 1, 2, 2}}));
  CHECK(drops({{"twice", 1, 0}}, true));
  CHECK(!drops({{"twice", 1, 0}}));
  CHECK(!drops({{"twice", 1, 0, 2}, {"twice", 1, 2}}));
  CHECK(!drops({{"twice", 1, 0}, {"twice", 1, 1}}));
  for (const char* partial : {"sometimes", "guarded", "sparse", "quitting"})
    CHECK(!drops({{"twice", 1, 0, 2}, {partial, 1, 2, 2}}));
  for (const Launch& reader :
       {Launch{"twice", 3, 1}, {"call", 3, 1}, {"chase", 3, 4}, {"twice", 3, foreign}}) {
    CHECK(!drops({{"twice", 1, 0}, reader, {"twice", 1, 2}}));
    CHECK(!drops({{"twice", 1, 0}, reader}, true));
  }
}

TEST_CASE("a launch waits for the reader that it can be fused with") {
  CHECK(chains_of(schedule_of(
            {{"twice", 1, 0, 64}, {"twice", 2, 4, 64}, {"neighbour", 3, 1, 64}, {"increment", 3, 2, 64}},
            {.fuse = true, .reach = Reach::any_shape})) == std::vector<Chains>{{{0}}, {{1, 2, 3}}});
}

TEST_CASE("a small launch does not cut a chain of large ones") {
  CHECK(chains_of(schedule_of(
            {{"twice", 1, 0, 512}, {"twice", 2, 4}, {"neighbour", 3, 2, 512}, {"increment", 3, 1, 512}},
            {.fuse = true, .reach = Reach::any_shape})) == std::vector<Chains>{{{1}}, {{0, 2, 3}}});
}

TEST_CASE("launches of other shapes are fused if they depend on each other, and otherwise packed") {
  const Strategy any_shape{.merge = true, .fuse = true, .bake = true, .reach = Reach::any_shape};
  CHECK(chains_of(schedule_of({{"twice", 1, 0, 2}, {"increment", 2, 1}}, any_shape)) ==
        std::vector<Chains>{{{0, 1}}});
  CHECK(chains_of(schedule_of({{"twice", 1, 0, 2}, {"increment", 2, 0}}, any_shape)) ==
        std::vector<Chains>{{{0}, {1}}});
  CHECK(chains_of(schedule_of({{"twice", 1, 0, 2}, {"neighbour", 2, 1}}, any_shape)) ==
        std::vector<Chains>{{{0}}, {{1}}});
}

TEST_CASE("a launch of a few blocks may be split into enough for every multiprocessor") {
  Strategy splitting = everything;
  splitting.splits_blocks = true;
  const auto shape_for = [&](std::uint32_t blocks, bool grid_varies = false) {
    LaunchGraph graph = graph_of({{"increment", 0, 1, blocks}});
    graph.nodes[0].shape.block[0] = 256;
    graph.nodes[0].grid_varies = grid_varies;
    return Scheduler(graph, gpu).schedule(splitting).clusters[0].shape;
  };
  CHECK(shape_for(1) == ir::Shape{{8, 1, 1}, {32, 1, 1}});
  CHECK(shape_for(3) == ir::Shape{{12, 1, 1}, {64, 1, 1}});
  CHECK(shape_for(8) == ir::Shape{{8, 1, 1}, {256, 1, 1}});
  CHECK_FALSE(shape_for(1, /*grid_varies=*/true));
}

TEST_CASE("a small launch among large ones is tried in smaller blocks too") {
  LaunchGraph graph = graph_of({{"increment", 0, 1}, {"twice", 2, 3, 4096}});
  graph.nodes[0].shape.block[0] = 256;
  graph.nodes[0].shared_bytes = 4;  // It then shares no launch with the other.
  Search search(graph, gpu, {}, [](std::size_t count, const auto& job) {
    for (std::size_t i = 0; i < count; ++i) job(i);
  });
  Round last;
  while (std::optional<Round> round = search.next()) last = *std::move(round);
  CHECK(std::ranges::any_of(last.schedules, [](const Schedule& schedule) {
    return schedule.clusters.front().shape == ir::Shape{{8, 1, 1}, {32, 1, 1}};
  }));
}

#include "harness/measure.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include <fmt/core.h>

#include "base/fail.hpp"
#include "harness/runner.hpp"
#include "timing.hpp"

namespace ptxbind::bench {
namespace {

/// Says so if they differ. The other cases are still worth their time on the GPU, so it does not throw.
bool bits_agree(const Case& which, const Runner& plain, const Runner& batched) {
  try {
    if (plain.hash() != batched.hash()) fail("the batch's results differ from those of plain launches");
    return true;
  } catch (const Error& error) {
    fmt::print(stderr, "FAILED: {}, {}: {}\n", which.program->name, which.size_name, error.what());
    return false;
  }
}

void explain(const Case& which, Runner& runner) {
  fmt::print(stderr, "== {}, {}\n{}\n", which.program->name, which.size_name, runner.batch().explain());
}

/// Whole sweeps, and enough that the wait at the end counts for little.
std::size_t steps_within(double seconds, Runner& runner, std::size_t sweep) {
  if (seconds == 0) return sweep;
  const std::size_t least = (20 + sweep - 1) / sweep;
  const double seconds_a_sweep = runner.run(least * sweep) / static_cast<double>(least);
  return sweep * std::max(least, static_cast<std::size_t>(seconds / seconds_a_sweep));
}

/// The ways to run one case. All but the graph take the same steps, so their results must agree at the end.
class Contest {
 public:
  /// The graph's stream is another, since a batch must assume more of one whose handle has been given out.
  Contest(const Case& which, const Stream& stream, const Stream& graph_stream, const BatchOptions& options)
      : case_(which),
        plain_(*which.program, which.size, Way::plain, stream),
        graph_(*which.program, which.size, Way::graph, graph_stream),
        batch_(*which.program, which.size, Way::batch, stream, options) {
    if (graph_.makes_temporaries())
      kept_.emplace(*which.program, which.size, Way::batch_with_kept_buffers, stream, options);
  }

  void warm_up(std::size_t steps) {
    plain_.run(steps);
    seconds_a_step_ = batch_.run(steps) / static_cast<double>(steps);
    if (kept_) kept_->run(steps);
    warm_up_steps_ += steps;
  }

  bool has_short_steps() const { return seconds_a_step_ < 40e-6; }

  void wait_for_compiler() {
    batch_.batch().wait_for_compiler();
    if (kept_) kept_->batch().wait_for_compiler();
  }

  /// Prints the case's row, and gives the batch's gain over the graph. Wrong bits get neither.
  std::optional<double> measure(const Settings& settings) {
    const std::size_t steps = steps_within(settings.seconds_a_sample, graph_, graph_.steps_a_sweep());
    const auto sampler = [steps](Runner& runner) {
      return [steps, &runner] { return runner.run(steps) * 1e6 / static_cast<double>(steps); };
    };
    std::vector<std::function<double()>> samplers{sampler(plain_), sampler(graph_), sampler(batch_)};
    if (kept_) samplers.emplace_back(sampler(*kept_));
    const BatchCounts before = batch_.batch().counts();
    const std::vector<double> times = medians_in_turn(samplers, settings.rounds);
    const BatchCounts after = batch_.batch().counts();

    if (settings.explains) explain(case_, batch_);
    if (!bits_agree(case_, plain_, batch_) || (kept_ && !bits_agree(case_, plain_, *kept_))) return {};

    const auto sampled = static_cast<double>(steps * (settings.rounds + 1));
    const double gain = times[1] / times[2];
    fmt::print("{}\t{}\t{}\t{:.1f}\t{:.1f}\t{:.1f}\t{:.2f}\t{:.1f}\t{:.1f}\t{:.0f}\t{}\n",
               case_.program->name, case_.size_name, case_.size, times[0], times[1], times[2], gain,
               (after.launches_noted - before.launches_noted) / sampled,
               (after.launches_run - before.launches_run) / sampled,
               batch_.reads() / (sampled + warm_up_steps_), kept_ ? fmt::format("{:.1f}", times[3]) : "-");
    std::fflush(stdout);
    return gain;
  }

  const ProgramEntry& program() const { return *case_.program; }

 private:
  Case case_;
  Runner plain_;
  Runner graph_;
  Runner batch_;
  std::optional<Runner> kept_;
  std::size_t warm_up_steps_ = 0;
  double seconds_a_step_ = 0;
};

/// Adds to `gains`.
bool measure_together(std::span<const Case> cases, const Settings& settings, std::vector<double>& gains) {
  const Stream graph_stream;
  std::deque<Contest> contests;
  for (const Case& each : cases) contests.emplace_back(each, Stream(), graph_stream, settings.batch_options);

  // The cases warm up in turns, so that their kernels compile side by side.
  const std::size_t steps_a_turn = std::max<std::size_t>(settings.warm_up_steps / 20, 3);
  for (std::size_t done = 0; done < settings.warm_up_steps; done += steps_a_turn) {
    for (Contest& contest : contests) contest.warm_up(steps_a_turn);
    for (Contest& contest : contests) contest.wait_for_compiler();
  }
  // A batch groups short steps only in a long loop, and then compiles and times the groups.
  for (int turn = 0; turn < 6 && settings.seconds_a_sample > 0; ++turn) {
    for (Contest& contest : contests) {
      if (contest.has_short_steps()) contest.warm_up(settings.warm_up_steps / 2);
    }
    for (Contest& contest : contests) contest.wait_for_compiler();
  }

  bool all_agree = true;
  for (Contest& contest : contests) {
    const std::optional<double> gain = contest.measure(settings);
    all_agree = all_agree && gain;
    if (gain && contest.program().counts_in_means) gains.push_back(*gain);
  }
  return all_agree;
}

void print_summary(const std::string& size_name, const std::vector<double>& gains) {
  double logarithms = 0;
  for (const double gain : gains) logarithms += std::log(gain);
  fmt::print("# {} programs, {}: geometric mean {:.2f}, median {:.2f}, worst {:.2f}\n", gains.size(),
             size_name, std::exp(logarithms / static_cast<double>(gains.size())), median(gains),
             std::ranges::min(gains));
}

}  // namespace

void print_warm_heading() {
  fmt::print("program\tsize\tn\tplain\tgraph\tbatch\tgain\tnoted\trun\treads\tkept\n");
}

bool measure_warm(const std::vector<Case>& cases, const Settings& settings) {
  // The others call libraries, and every batch must assume more while any stream has had such calls.
  std::vector<Case> sorted = cases;
  const auto others = std::stable_partition(sorted.begin(), sorted.end(),
                                            [](const Case& each) { return each.program->counts_in_means; });
  std::vector<double> gains;
  bool all_agree = measure_together({sorted.begin(), others}, settings, gains);
  all_agree &= measure_together({others, sorted.end()}, settings, gains);
  if (gains.size() > 1) print_summary(cases.front().size_name, gains);
  return all_agree;
}

void print_cold_heading() { fmt::print("program\tsize\tsteps\tplain, ms\tbatch, ms\tbatch / plain\n"); }

bool measure_cold(const std::vector<Case>& cases, std::size_t steps, const Settings& settings) {
  const Stream stream;
  bool all_agree = true;
  for (const Case& each : cases) {
    // Both sides would pay alike for loading the program's own kernels, which would hide the batch's cost.
    Runner(*each.program, each.size, Way::plain, stream).run(2);

    std::vector<std::size_t> marks;
    for (std::size_t mark = 100; mark < steps; mark *= 10) marks.push_back(mark);
    marks.push_back(steps);
    const auto times_of = [&](Runner& runner) {
      std::vector<double> totals;
      double total = 0;
      for (std::size_t i = 0; i < marks.size(); ++i)
        totals.push_back(total += 1e3 * runner.run(marks[i] - (i == 0 ? 0 : marks[i - 1])));
      return totals;
    };
    Runner plain(*each.program, each.size, Way::plain, stream);
    const std::vector<double> plain_times = times_of(plain);
    Runner batched(*each.program, each.size, Way::batch, stream, settings.batch_options);
    const std::vector<double> batch_times = times_of(batched);

    if (settings.explains) explain(each, batched);
    if (!bits_agree(each, plain, batched)) {
      all_agree = false;
      continue;
    }
    for (std::size_t i = 0; i < marks.size(); ++i) {
      fmt::print("{}\t{}\t{}\t{:.2f}\t{:.2f}\t{:.2f}\n", each.program->name, each.size_name, marks[i],
                 plain_times[i], batch_times[i], batch_times[i] / plain_times[i]);
    }
    std::fflush(stdout);
  }
  return all_agree;
}

void print_ramp_heading() {
  fmt::print("program\tsize\tplain\tat the limit\ttuned\tshare of the gain\tseconds to 3/4 of it\n");
}

void measure_ramp(const std::vector<Case>& cases, double seconds, const Settings& settings) {
  constexpr double seconds_a_sample = 0.01, most_of_the_gain = 0.75;
  constexpr std::size_t samples_in_median = 5, waits_for_compiler = 20;
  const Stream stream;
  for (const Case& each : cases) {
    const std::size_t sweep = Runner(*each.program, each.size, Way::graph, Stream()).steps_a_sweep();
    Runner plain(*each.program, each.size, Way::plain, stream);
    const std::size_t steps = steps_within(seconds_a_sample, plain, sweep);
    const auto sample = [steps](Runner& runner) { return runner.run(steps) / static_cast<double>(steps); };
    const auto settled = [&](Runner& runner) {
      return medians_in_turn({[&] { return sample(runner); }}, samples_in_median).front();
    };
    const double plain_time = settled(plain);

    Runner batched(*each.program, each.size, Way::batch, stream, settings.batch_options);
    std::vector<double> times, ends;
    for (double total = 0; total < seconds || times.size() < samples_in_median;)
      ends.push_back(total += times.emplace_back(sample(batched)) * static_cast<double>(steps));
    const double at_limit = median({times.end() - samples_in_median, times.end()});
    for (std::size_t i = 0; i < waits_for_compiler; ++i) {
      batched.batch().wait_for_compiler();
      batched.run(std::max(steps, settings.warm_up_steps / waits_for_compiler));
    }
    const double tuned = settled(batched);
    if (settings.explains) explain(each, batched);

    const auto share = [&](double time) { return (plain_time - time) / (plain_time - tuned); };
    const auto reached =
        std::ranges::find_if(times, [&](double time) { return share(time) >= most_of_the_gain; });
    fmt::print("{}\t{}\t{:.1f}\t{:.1f}\t{:.1f}\t{:.2f}\t{}\n", each.program->name, each.size_name,
               1e6 * plain_time, 1e6 * at_limit, 1e6 * tuned, share(at_limit),
               reached == times.end() ? "-" : fmt::format("{:.2f}", ends[reached - times.begin()]));
    std::fflush(stdout);
  }
}

}  // namespace ptxbind::bench

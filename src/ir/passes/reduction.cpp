#include "ir/passes/reduction.hpp"

#include <algorithm>

#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/seams.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/fusion.hpp"

namespace ptxbind::ir {
namespace {

// With fewer blocks than this a GPU is not full, so a producer that has many would lose by joining them.
constexpr double few_blocks = 128;
constexpr std::int64_t most_rounds_in_few_blocks = 4;

constexpr std::size_t most_added_instructions = 3000;

// An access of the consumer that must follow some thread of the producer.
struct Need {
  const Site* site;
  Line record;  // where the bytes of the producer's threads begin. Each has a whole stride
};

class Reduction {
 public:
  Reduction(const Producer& producer, std::int64_t end, const Stage& consumer)
      : producer_(producer),
        end_(end),
        consumer_(consumer),
        program_(*consumer.kernel),
        block_(static_cast<std::int64_t>(volume(consumer.shape.block))),
        blocks_(static_cast<std::int64_t>(volume(consumer.shape.grid))),
        sites_(sites_of(consumer)),
        seams_(program_),
        editor_(consumer) {}

  Stage run() && {
    if (sites_.uses_variables) refuse(Obstacle::module_variable, {}, "it uses a module variable");
    for (const Site& site : sites_.all) find_need(site);
    if (needs_.empty()) refuse(Obstacle::cooperation, {}, "its threads work together, on other buffers");
    if (const std::optional<std::int64_t> share = find_share()) {
      require_profit((*share + block_ - 1) / block_, 1);
      produce_first(*share);
    } else {
      require_grid_stride();
      produce_when_needed();
    }
    require_same_warps(program_, target_number(editor_.program().header));
    make_loads_coherent(editor_.program());
    return std::move(editor_).finish();
  }

 private:
  void find_need(const Site& site) {
    const Binding& pointer = consumer_.pointers[site.pointer];
    std::vector<const Site*> others;
    for (const Site& other : producer_.sites()) {
      if (producer_.stage().pointers[other.pointer].buffer == pointer.buffer) others.push_back(&other);
    }
    if (others.empty() || (!site.writes && std::ranges::none_of(others, &Site::writes))) return;
    std::optional<Line> record;
    std::int64_t last = -Range::limit;
    for (const Site* other : others) {
      if (producer_.identity(*other) != pointer.identity)
        refuse(Obstacle::overlap, {}, "two slices of one buffer may overlap");
      if (!other->element || !site.offset) refuse_need(site);
      if (record && record->stride != other->element->start.stride) refuse_need(site);
      record = std::min(record.value_or(other->element->start), other->element->start);
      last = std::max(last, other->element->start.offset + other->size);
    }
    if (last > record->offset + record->stride) refuse_need(site);
    needs_.push_back({&site, *record});
  }

  [[noreturn]] void refuse_need(const Site& site) const {
    refuse_at(program_, *site.operation, Obstacle::shared_element,
              "{} may need an element that another block makes");
  }

  // How many of the producer's threads each block needs, if it needs those alone,
  // and the blocks need them in their order.
  std::optional<std::int64_t> find_share() {
    const IndexExpression number = block_number(consumer_.shape);
    std::int64_t share = end_;
    if (blocks_ > 1) {
      const auto [axis, factor] = number.terms[0];
      share = 0;
      for (const Need& need : needs_)
        share = std::max(share, factor_of(*need.site->offset, axis) / need.record.stride);
    }
    if (share > INT32_MAX / blocks_ || share * blocks_ < end_) return std::nullopt;
    const auto is_in_share = [&](const Need& need) {
      const auto [stride, offset] = need.record;
      return Range{offset, offset + stride * share - need.site->size}.contains(
          sites_.range(*need.site, add(*need.site->offset, number, -stride * share)));
    };
    return blocks_ == 1 || std::ranges::all_of(needs_, is_in_share) ? std::optional(share) : std::nullopt;
  }

  // The site's address less that of the producer's thread with this thread's number.
  IndexExpression lead_of(const Need& need) const {
    return add(add(*need.site->offset, {-need.record.offset}), thread_number(consumer_.shape),
               -need.record.stride);
  }

  // Each thread needs only those of the producer whose number is its own, modulo the number of threads.
  void require_grid_stride() const {
    for (const Need& need : needs_) {
      const IndexExpression lead = lead_of(need);
      const std::int64_t round = need.record.stride * block_ * blocks_;
      const std::int64_t within = lead.constant - floor_divide(lead.constant, round) * round;
      if (!sites_.indices.range(lead).is_bounded() || common_factor(lead) % round != 0 ||
          within + need.site->size > need.record.stride) {
        refuse_need(*need.site);
      }
    }
  }

  void require_profit(std::int64_t rounds, std::size_t copies) const {
    if (static_cast<double>(blocks_) < few_blocks && rounds > most_rounds_in_few_blocks)
      refuse(Obstacle::launch_shape, {}, "it has too few blocks to do the work before it");
    if (copies * length_of(*producer_.stage().kernel) > most_added_instructions)
      refuse(Obstacle::size, {}, "the fused kernel would take too long to compile");
  }

  Value compute(Opcode opcode, Value left, Value right) {
    return editor_.code().compute(opcode, {}, Type::u32, {left, right});
  }

  Value number_from(const IndexExpression& indices) {
    Builder builder = editor_.code();
    Value sum = builder.compute(Opcode::mov, {}, Type::u32, {builder.integer(0)});
    for (const auto& [axis, factor] : indices.terms)
      sum = builder.compute(Opcode::mad, {Modifier::lo}, Type::u32,
                            {builder.index(axis), builder.integer(factor), sum});
    return sum;
  }

  // Runs the producer's threads from the assignable `next` up to `limit`.
  void produce(Value next, Value limit, std::int64_t step, const StoredValues& values) {
    Seams(*producer_.stage().kernel).require_loopable();
    const BlockId loop = editor_.new_block();
    const BlockId after = editor_.new_block();
    editor_.enter(loop);
    editor_.code().add(
        {.form = std::make_shared<Form>("pragma", std::vector<std::string>{"\"nounroll\""}, "")});
    editor_.branch(after, {editor_.code().compute(Opcode::setp, {Modifier::ge}, Type::u32, {next, limit})});
    producer_.run(editor_, next, values, Producer::Stores::kept);
    const Value later = compute(Opcode::add, next, editor_.integer(step));
    editor_.code().move(next, later);
    editor_.branch(loop);
    editor_.enter(after);
  }

  Value counter_from(Value first) {
    return editor_.code().move(editor_.code().assignable(4), first).results[0];
  }

  // The cell that a load reads whole,
  // if the consumer's own thread has made it and nobody can have changed it.
  std::optional<Cell> source_of(const Need& need) const {
    const std::uint32_t identity = consumer_.pointers[need.site->pointer].identity;
    const std::int64_t place = need.site->offset->constant;
    const auto found = std::ranges::find_if(producer_.results(), [&](const Cell& cell) {
      return cell.first == identity && (place - cell.second.start.offset) % need.record.stride == 0 &&
             can_forward(program_, *need.site->operation, cell.second);
    });
    const auto may_come_first = [&](const Need& other) {
      return other.site->writes && consumer_.pointers[other.site->pointer].identity == identity &&
             (seams_.is_in_loop(need.site->position.first) ||
              seams_.precedes(other.site->position, need.site->position));
    };
    if (found == producer_.results().end() || std::ranges::any_of(needs_, may_come_first) ||
        cooperates_before(need.site->position)) {
      return std::nullopt;
    }
    return *found;
  }

  bool cooperates_before(SitePosition position) const {
    for (const BlockId id : program_.kernel().layout) {
      const std::vector<Operation>& operations = program_.kernel().blocks[id].operations;
      for (std::size_t i = 0; i < operations.size(); ++i) {
        const Category category = operations[i].category();
        if ((category == Category::cooperative || category == Category::call) &&
            seams_.precedes({id, i}, position))
          return true;
      }
    }
    return false;
  }

  // Each block does its share before it begins,
  // and waits for that unless each thread needs only its own work.
  void produce_first(std::int64_t share) {
    const StoredValues values = share <= block_ ? registers() : StoredValues{};
    std::map<SitePosition, Cell> sources;
    bool all_are_own = true;
    for (const Need& need : needs_) {
      const IndexExpression lead = lead_of(need);
      const bool is_own = (share == block_ || (blocks_ == 1 && share < block_)) && lead.is_constant() &&
                          lead.constant >= 0 && lead.constant + need.site->size <= need.record.stride;
      all_are_own = all_are_own && is_own;
      if (const auto cell = is_own ? source_of(need) : std::nullopt) sources[need.site->position] = *cell;
    }
    editor_.rebuild([&](BlockId block, std::size_t index, Operation& operation) {
      const auto source = sources.find({block, index});
      if (source == sources.end()) return void(editor_.code().add(std::move(operation)));
      forward(editor_, std::move(operation), values.at(source->second).lanes,
              values.at(source->second).is_valid);
    });
    editor_.prepend();
    const IndexExpression block = block_number(consumer_.shape);
    const Value start = number_from(add({}, block, share));
    const Value first =
        compute(Opcode::add, start, number_from(add(thread_number(consumer_.shape), block, -block_)));
    const Value limit = compute(Opcode::add, start, editor_.integer(share));
    if (share > block_) {
      produce(counter_from(first), limit, block_, values);
    } else {
      const Value has_one = editor_.code().compute(Opcode::setp, {Modifier::lt}, Type::u32, {first, limit});
      const Value number =
          editor_.code().compute(Opcode::selp, {}, Type::u32, {first, editor_.integer(-1), has_one});
      producer_.run(editor_, share == block_ ? first : number, values, Producer::Stores::kept);
    }
    if (!all_are_own) editor_.code().add(block_barrier(editor_.program()));
    editor_.resume();
  }

  StoredValues registers() { return producer_.registers(editor_.program()); }

  // Where each thread does the producer's work that it has not needed: after all needs, and before any thread
  // leaves or waits for another.
  SitePosition find_last_call() const {
    const ControlFlow& flow = seams_.control_flow();
    const Dominators later = post_dominators(flow);
    for (const BlockId id : flow.dominators.order()) {
      const auto is_before = [&](const Need& need) { return seams_.precedes(need.site->position, {id, 0}); };
      if (cooperates_before({id, 0})) break;
      if (later.dominates(id, flow.dominators.order().front()) && !seams_.is_in_loop(id) &&
          !program_.kernel().blocks[id].operations.empty() && std::ranges::all_of(needs_, is_before)) {
        return {id, 0};
      }
    }
    refuse(Obstacle::cooperation, {},
           "its threads work together or leave before they have read all their elements");
  }

  // Whether they need the same thread of the producer.
  bool are_alike(const Need& one, const Need& other) const {
    const auto in_threads = [&](const Need& need) {
      IndexExpression lead = lead_of(need);
      lead.constant = floor_divide(lead.constant, need.record.stride);
      for (auto& term : lead.terms) term.second /= need.record.stride;
      return lead;
    };
    return one.site->position.first == other.site->position.first && !one.site->operation->guard &&
           in_threads(one) == in_threads(other);
  }

  // A thread catches up with the producer before each need, so the element is still in a register.
  void produce_when_needed() {
    const std::int64_t threads = block_ * blocks_;
    const SitePosition last_call = find_last_call();
    seams_.require_seam(last_call);
    std::multimap<SitePosition, const Need*> stops;
    std::map<SitePosition, std::pair<const Need*, Cell>> sources;
    for (const Need& need : needs_) {
      const Need& first = *std::ranges::find_if(
          needs_, [&](const Need& other) { return &other == &need || are_alike(other, need); });
      if (&first == &need) seams_.require_seam(stops.emplace(seams_.after_address(*need.site), &need)->first);
      if (const auto cell = source_of(need)) sources[need.site->position] = {&first, *cell};
    }
    require_profit((end_ + threads - 1) / threads, stops.size() + 1);

    const StoredValues values = registers();
    const Offsets offsets(program_);
    const Value next = editor_.program().add({ValueInfo::Kind::assignable, Type::b32});
    std::map<const Need*, Value> wanted;
    editor_.rebuild([&](BlockId block, std::size_t index, Operation& operation) {
      if (SitePosition{block, index} == last_call) produce(next, editor_.integer(end_), threads, {});
      for (auto [stop, end] = stops.equal_range({block, index}); stop != end; ++stop) {
        const Value number = wanted[stop->second] =
            offsets.owner(editor_, *stop->second->site, sites_.indices, stop->second->record);
        const Value last = compute(Opcode::min, number, editor_.integer(end_ - 1));
        produce(next, compute(Opcode::add, last, editor_.integer(1)), threads, values);
      }
      const auto source = sources.find({block, index});
      if (source == sources.end()) return void(editor_.code().add(std::move(operation)));
      const Stored& stored = values.at(source->second.second);
      const Value latest = compute(Opcode::sub, next, editor_.integer(threads));
      Builder builder = editor_.code();
      const Value is_latest =
          builder.compute(Opcode::setp, {Modifier::eq}, Type::u32, {latest, wanted.at(source->second.first)});
      forward(editor_, std::move(operation), stored.lanes,
              builder.compute(Opcode::and_, {}, Type::pred, {is_latest, stored.is_valid}));
    });
    editor_.prepend();
    const Value first = number_from(thread_number(consumer_.shape));
    editor_.code().move(next, first);
    invalidate(editor_, values);
    editor_.resume();
  }

  const Producer& producer_;
  std::int64_t end_;
  const Stage& consumer_;
  const Program& program_;
  std::int64_t block_, blocks_;
  Sites sites_;
  Seams seams_;
  StageEditor editor_;
  std::vector<Need> needs_;
};

}  // namespace

Stage fuse_into_reduction(const Producer& producer, std::int64_t end, const Stage& consumer) {
  const double threads = volume(consumer.shape.grid) * volume(consumer.shape.block);
  if (threads == 0 || threads > INT32_MAX) refuse(Obstacle::size, {}, "it has no threads, or too many");
  require_block(*consumer.kernel, consumer.shape.block);
  require_exposable(*consumer.kernel);
  return Reduction(producer, end, consumer).run();
}

}  // namespace ptxbind::ir

#include "ir/passes/stencil.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/seams.hpp"
#include "ir/passes/flatten.hpp"
#include "ir/passes/fusion.hpp"
#include "ir/passes/producer.hpp"

namespace ptxbind::ir {
namespace {

// Beyond about this many instructions more for each thread, the arithmetic costs more than the memory saves.
constexpr std::size_t most_repeated_instructions = 800;

// Marks the identity and the buffer of an array as it was before the chain. Nothing that is read through
// such a pointer changes while the fused kernel runs.
constexpr std::uint32_t as_it_was = std::uint32_t{1} << 31;

using Stages = std::set<std::size_t>;

// An array that the chain writes.
struct Array {
  std::size_t first_user = 0;  // a stage
  std::size_t pointer = 0;     // among that stage's
  AccessSet accesses{};
  Stages writers{};
  std::set<Element> elements{};
  bool is_regular = true;  // it is written only as those elements
  bool is_split = false;   // into each thread's own elements, and the array as it was
  bool has_shadow = false;

  bool owns(const Site& site) const { return site.element && elements.contains(*site.element); }
};

// One thread of some earlier stages, run again within a later stage.
struct Repeat {
  const Producer* producer = nullptr;
  SitePosition position{};
  std::optional<std::int64_t> shift{};  // from this thread's number
  const Site* site = nullptr;           // whose address gives the number otherwise
  Element element{};
  StoredValues values{};
};

// How many threads it takes to copy a buffer as these elements. Empty if they leave a byte out.
std::optional<std::int64_t> threads_to_cover(const std::set<Element>& elements, std::int64_t bytes) {
  const std::int64_t stride = elements.begin()->start.stride;
  const bool has_planes = elements.begin()->size == stride;
  const std::int64_t part = has_planes ? bytes / std::ssize(elements) : bytes;
  std::int64_t next = 0;
  for (const Element& element : elements) {
    if (element.start != Line{stride, next} || (has_planes && element.size != stride)) return std::nullopt;
    next += has_planes ? part : element.size;
  }
  return next == (has_planes ? bytes : stride) && part % stride == 0 ? std::optional(part / stride)
                                                                     : std::nullopt;
}

class Recomputer {
 public:
  explicit Recomputer(const Chain& chain) : chain_(chain), repeats_(chain.size()), served_(chain.size()) {
    for (std::size_t stage = 0; stage < chain.size(); ++stage) survey(stage);
    std::erase_if(arrays_, [](const auto& entry) { return entry.second.writers.empty(); });
  }

  Recomputed run() {
    for (std::size_t stage = 0; stage < chain_.size(); ++stage) plan(stage);
    Recomputed result;
    for (const auto& [identity, array] : arrays_) {
      if (array.is_split) require_one_address(array);
      if (!array.has_shadow) continue;
      result.chain.push_back(copy_to_shadow(array));
      result.shadowed.push_back(pointer_of(array));
    }
    require_profit();
    for (std::size_t stage = 0; stage < chain_.size(); ++stage) {
      result.chain.push_back(rewrite(stage));
      result.repeats += repeats_[stage].size();
    }
    return result;
  }

 private:
  const Binding& pointer_of(const Array& array) const {
    return chain_[array.first_user].pointers[array.pointer];
  }

  Array* array_at(std::size_t stage, std::size_t pointer) {
    const Binding& binding = chain_[stage].pointers[pointer];
    const auto found = arrays_.find(binding.identity);
    return binding.is_null || found == arrays_.end() ? nullptr : &found->second;
  }

  void survey(std::size_t stage) {
    const Result<Fusable> fusable = as_fusable(chain_[stage]);
    if (!fusable) throw Refusal(fusable.refusal());
    for (const Site& site : sites_.emplace_back(sites_of(chain_[stage])).all) {
      Array& array =
          arrays_.try_emplace(chain_[stage].pointers[site.pointer].identity, Array{stage, site.pointer})
              .first->second;
      array.accesses = join(array.accesses, fusable->pointers[site.pointer]);
      if (!site.writes) continue;
      array.writers.insert(stage);
      array.is_regular &= site.element && site.element->start.stride > 0;
      if (array.is_regular) array.elements.insert(*site.element);
    }
  }

  // Another thread than its owner reads an element as it is when `stage` begins.
  static void read_from_afar(Array& array, std::size_t stage) {
    if (!array.is_regular)
      refuse(Obstacle::shared_element, {},
             "it is not known which thread writes an element that another needs");
    array.is_split = true;
    array.has_shadow |= *array.writers.rbegin() >= stage;
  }

  // Adds the stages before `end` that the array's values come from.
  void add_sources(Stages& sources, const Array& array, std::size_t end) {
    for (const std::size_t writer : array.writers) {
      if (writer >= end || !sources.insert(writer).second) continue;
      for (const Site& site : sites_[writer].all) {
        Array* read = site.reads ? array_at(writer, site.pointer) : nullptr;
        if (read == nullptr) continue;
        read_from_afar(*read, writer);
        add_sources(sources, *read, writer);
      }
    }
  }

  const Producer& producer_of(const Stages& sources) {
    if (const auto known = producers_.find(sources); known != producers_.end()) return known->second;
    Chain part;
    for (const std::size_t stage : sources) part.push_back(chain_[stage]);
    const Producer& producer = producers_.try_emplace(sources, part).first->second;
    if (!producer.stores_only_results())
      refuse(Obstacle::shared_element, {},
             "an element that another thread needs does not stay in a register");
    return producer;
  }

  // The one element of the array that may lie at the site's address.
  Element element_at(std::size_t stage, const Site& site, const Array& array) const {
    const Line first = array.elements.begin()->start;
    const auto is_in_record = [&](const Element& each) {
      return each.start.stride == first.stride &&
             each.start.offset + each.size <= first.offset + first.stride;
    };
    const auto is_whole_stride = [&](const auto& term) { return term.second % first.stride == 0; };
    if (site.offset && std::ranges::all_of(array.elements, is_in_record) &&
        std::ranges::all_of(site.offset->terms, is_whole_stride)) {
      for (const Element& each : array.elements) {
        if ((site.offset->constant - each.start.offset) % first.stride == 0 &&
            can_forward(*chain_[stage].kernel, *site.operation, each)) {
          return each;
        }
      }
    }
    refuse_at(*chain_[stage].kernel, *site.operation, Obstacle::shared_element,
              "{} does not read one whole element of what another thread writes");
  }

  void plan(std::size_t stage) {
    const Seams seams(*chain_[stage].kernel);
    for (const Site& site : sites_[stage].all) {
      Array* array = array_at(stage, site.pointer);
      if (array == nullptr || site.writes || array->owns(site) ||
          dependence(array->accesses, array->accesses) != Dependence::across_threads) {
        continue;
      }
      if (array->writers.contains(stage)) {
        refuse_at(*chain_[stage].kernel, *site.operation, Obstacle::shared_element,
                  "{} may touch what another thread of its launch writes");
      }
      read_from_afar(*array, stage);
      if (*array->writers.begin() < stage) plan_repeat(stage, site, *array, seams);
    }
  }

  void plan_repeat(std::size_t stage, const Site& site, const Array& array, const Seams& seams) {
    Stages sources;
    add_sources(sources, array, stage);
    Repeat wanted{
        .producer = &producer_of(sources), .site = &site, .element = element_at(stage, site, array)};
    const Cell cell{pointer_of(array).identity, wanted.element};
    if (std::ranges::count(wanted.producer->results(), cell) == 0) return;  // only later stages write it
    const Line& start = wanted.element.start;
    if (site.element && site.element->start.stride == start.stride) {
      const std::int64_t shift = (site.element->start.offset - start.offset) / start.stride;
      if (std::abs(shift) < INT32_MAX) wanted.shift = shift;
    }
    wanted.position = wanted.shift ? SitePosition{site.position.first, 0} : seams.after_address(site);
    std::vector<Repeat>& repeats = repeats_[stage];
    const auto same = std::ranges::find_if(repeats, [&](const Repeat& other) {
      return other.producer == wanted.producer && wanted.shift && other.shift == wanted.shift &&
             seams.dominates(other.position, wanted.position);
    });
    served_[stage][site.position] = {same - repeats.begin(), cell};
    if (same != repeats.end()) return;
    if (seams.is_in_loop(site.position.first)) {
      refuse_at(*chain_[stage].kernel, *site.operation, Obstacle::shared_element,
                "{} reads other threads' elements in a loop");
    }
    seams.require_seam(wanted.position);
    repeats.push_back(wanted);
  }

  void require_one_address(const Array& array) const {
    const Binding& own = pointer_of(array);
    for (const Stage& stage : chain_) {
      for (const Binding& other : stage.pointers) {
        if (!other.is_null && other.buffer == own.buffer && other.identity != own.identity)
          refuse(Obstacle::overlap, {}, "a stencil's buffer is used as several slices");
      }
    }
  }

  void require_profit() const {
    std::size_t length = 0;
    for (const std::vector<Repeat>& repeats : repeats_) {
      for (const Repeat& repeat : repeats) length += length_of(*repeat.producer->stage().kernel);
    }
    if (length > most_repeated_instructions)
      refuse(Obstacle::size, {}, "working out its neighbours' elements again would cost too much");
  }

  // Fusion drops this launch's load and store wherever the chain overwrites the element.
  Stage copy_to_shadow(const Array& array) const {
    const Stage& owner = chain_[array.first_user];
    const auto bytes = static_cast<std::int64_t>(pointer_of(array).shadow_bytes);
    if (bytes == 0) {
      refuse(Obstacle::no_shadow, {},
             "it would overwrite what other threads still read, in a buffer that cannot "
             "have a shadow");
    }
    const std::optional<std::int64_t> threads = threads_to_cover(array.elements, bytes);
    if (!threads || *threads > std::int64_t{owner.shape.grid[0]} * owner.shape.block[0]) {
      refuse(Obstacle::no_shadow, {},
             "it would overwrite what other threads still read, in only a part of a buffer");
    }
    StageEditor editor(owner.kernel->header, "to_shadow", owner.shape);
    const std::size_t from = editor.add_pointer(owner, pointer_of(array), false);
    const std::size_t to = editor.add_pointer(owner, pointer_of(array), true);
    mark_as_it_was(editor.stage().pointers[from]);
    const Value number = number_in_row(editor, owner.shape);
    editor.leave({editor.compare(Modifier::ge, number, *threads)});
    for (const auto& [start, size, lanes] : array.elements) {
      const Type type = bits_type(size / lanes);
      std::vector<Value> values(lanes);
      for (Value& value : values) value = editor.code().temporary(std::max<std::size_t>(size / lanes, 2));
      const Value source = editor.address(from, false, number, start.stride, start.offset);
      const Value target = editor.address(to, false, number, start.stride, start.offset);
      editor.code().load(Space::global, type, values, source, 0).is_added = false;
      editor.code().store(Space::global, type, values, target, 0).is_added = false;
    }
    editor.leave();
    return std::move(editor).finish();
  }

  static void mark_as_it_was(Binding& pointer) {
    pointer.identity |= as_it_was;
    pointer.buffer |= as_it_was;
  }

  Stage rewrite(std::size_t stage) {
    const Stage& original = chain_[stage];
    StageEditor editor(original);
    const Offsets offsets(*original.kernel);
    std::map<SitePosition, const Site*> own_sites;
    std::map<std::uint32_t, std::size_t> own_pointers;  // by identity
    for (const Site& site : sites_[stage].all) {
      const Array* array = array_at(stage, site.pointer);
      if (array == nullptr || !array->is_split) continue;
      if (!array->owns(site)) {
        // Such a load of bytes near its own is no stencil, and has not been planned for.
        if (dependence(array->accesses, array->accesses) == Dependence::across_threads) continue;
        refuse_at(*original.kernel, *site.operation, Obstacle::shared_element,
                  "{} reads a part of an element");
      }
      own_sites[site.position] = &site;
      const Binding& pointer = original.pointers[site.pointer];
      if (!own_pointers.contains(pointer.identity))
        own_pointers[pointer.identity] = editor.add_pointer(original, pointer, array->has_shadow);
    }
    const std::size_t first_imported = editor.stage().pointers.size();
    editor.rebuild([&](BlockId block, std::size_t index, Operation& operation) {
      const SitePosition position{block, index};
      for (Repeat& repeat : repeats_[stage]) {
        if (repeat.position != position) continue;
        const Value number =
            repeat.shift ? editor.code().compute(
                               Opcode::add, {}, Type::s32,
                               {number_in_row(editor, original.shape), editor.integer(*repeat.shift)})
                         : offsets.owner(editor, *repeat.site, sites_[stage].indices, repeat.element.start);
        repeat.producer->run(editor, number, values_of(repeat, editor), Producer::Stores::dropped);
      }
      if (const auto served = served_[stage].find(position); served != served_[stage].end()) {
        const Stored& stored =
            values_of(repeats_[stage][served->second.first], editor).at(served->second.second);
        return forward(editor, std::move(operation), stored.lanes, stored.is_valid);
      }
      if (const auto own = own_sites.find(position); own != own_sites.end()) {
        const Line& start = own->second->element->start;
        operation.inputs[0] = editor.address(
            own_pointers.at(original.pointers[own->second->pointer].identity), !operation.form->space(),
            number_in_row(editor, original.shape), start.stride, start.offset);
        operation.inputs[1] = editor.integer(0);
      }
      editor.code().add(std::move(operation));
    });
    std::vector<Binding>& pointers = editor.stage().pointers;
    for (std::size_t i = 0; i < pointers.size(); ++i) {
      const auto array = arrays_.find(pointers[i].identity);
      const bool is_own = i >= original.pointers.size() && i < first_imported;
      if (!is_own && array != arrays_.end() && array->second.is_split) mark_as_it_was(pointers[i]);
    }
    return std::move(editor).finish();
  }

  static const StoredValues& values_of(Repeat& repeat, StageEditor& editor) {
    if (repeat.values.empty()) repeat.values = repeat.producer->registers(editor.program());
    return repeat.values;
  }

  const Chain& chain_;
  std::deque<Sites> sites_;
  std::map<std::uint32_t, Array> arrays_;  // by identity
  std::map<Stages, Producer> producers_;
  std::vector<std::vector<Repeat>> repeats_;                                  // by stage
  std::vector<std::map<SitePosition, std::pair<std::size_t, Cell>>> served_;  // each load's repeat, by stage
};

}  // namespace

Recomputed recompute(const Chain& chain) { return Recomputer(chain).run(); }

}  // namespace ptxbind::ir

#include "ir/passes/narrow.hpp"

#include <algorithm>

#include "ir/analysis/bounds_check.hpp"

namespace ptxbind::ir {
namespace {

[[noreturn]] void refuse_to_narrow() { refuse(Obstacle::other, {}, "it is no fill or copy of wider words"); }

// The one load whose bits the store writes as they are.
const Operation& source_of(const Program& program, const Operation& store) {
  const Operation* load = find_definitions(program)[store.input(2)];
  if (load == nullptr || load->opcode() != Opcode::ld || load->guard ||
      size_of(load->form->type()) != size_of(store.form->type()) ||
      !std::ranges::equal(load->results, std::span(store.inputs).subspan(2))) {
    refuse_to_narrow();
  }
  for_each_operation(program, [&](const Operation& each) {
    const bool is_control = each.category() == Category::branch || each.category() == Category::leave;
    if (&each != load && &each != &store && !only_computes(each) && !is_control) refuse_to_narrow();
  });
  return *load;
}

// This thread's word of a pattern that is an argument.
Value word_of_pattern(StageEditor& editor, const Program& program, const Operation& load, Value number,
                      std::int64_t word, std::int64_t words) {
  const std::optional<Slot> slot = ArgumentLoads(program).slot(load.results[0]);
  if (!slot) refuse_to_narrow();
  Builder builder = editor.code();
  const Value place = builder.compute(Opcode::rem, {}, Type::u32, {number, builder.integer(words)});
  Value chosen = no_value;
  for (std::int64_t i = 0; i < words; ++i) {
    const Value each = builder.load(Space::param, bits_type(word),
                                    program.kernel().parameters[slot->parameter], slot->offset + i * word);
    chosen = i == 0 ? each
                    : builder.compute(Opcode::selp, {}, bits_type(word),
                                      {each, chosen, editor.compare(Modifier::eq, place, i)});
  }
  return chosen;
}

Value place_in_window(StageEditor& editor, Value number, const Window2d& window) {
  Builder builder = editor.code();
  const std::vector<Value> operands{number, builder.integer(window.width)};
  const Value row = builder.compute(Opcode::div, {}, Type::u32, operands);
  const Value column = builder.compute(Opcode::rem, {}, Type::u32, operands);
  return builder.compute(Opcode::mad, {Modifier::lo}, Type::s32,
                         {row, builder.integer(window.pitch), column});
}

// In bytes. The windows are counted along a row of them first.
std::int64_t start_of_window(std::int64_t number, const Window2d& window) {
  const std::int64_t in_a_row = window.pitch / window.width;
  return window.word * (number / in_a_row * window.rows * window.pitch + number % in_a_row * window.width);
}

// Whether so many windows cover these bytes, and no word that they cut a wider one into moves within it.
bool windows_cover(const Window2d& window, std::int64_t count, std::int64_t bytes, std::int64_t wider_word) {
  return window.pitch % window.width == 0 && count % (window.pitch / window.width) == 0 &&
         count * window.rows * window.width * window.word == bytes &&
         window.width * window.word % wider_word == 0;
}

}  // namespace

Stage narrowed(const Stage& stage, const Numbering& numbering, const Share& share) {
  const auto& [word, planes, window] = share;
  Sites sites = sites_of(stage);
  if (sites.all.empty() || !sites.all.back().writes || (word != 2 && word != 4 && word != 8))
    refuse_to_narrow();
  const Site& store = sites.all.back();
  const Operation& load = source_of(*stage.kernel, *store.operation);
  const bool is_copy = load.form->space() != Space::param;
  const std::int64_t bytes = store.size * numbering.end;
  const auto is_in_step = [&](const Site& site) {
    return sites.line(site, numbering.number) == Line{store.size, 0};
  };
  if (store.size < word || share == Share{store.size} || bytes % (planes * store.size) != 0 ||
      bytes / word > most_threads_in_a_row || sites.all.size() != (is_copy ? 2 : 1) ||
      numbering.pointers[store.pointer].covered != ByteRange{0, bytes} ||
      !std::ranges::all_of(sites.all, is_in_step) ||
      (window && !windows_cover(*window, planes, bytes, store.size))) {
    refuse_to_narrow();
  }

  StageEditor editor(stage);
  const std::int64_t plane = bytes / planes;
  const Shape row = editor.stage().shape = row_of(plane / word);
  editor.prepend();
  Value number = number_in_row(editor, row);
  editor.leave({editor.compare(Modifier::ge, number, plane / word)});
  if (window) number = place_in_window(editor, number, *window);
  for (std::int64_t part = 0; part < planes; ++part) {
    const std::int64_t start = window ? start_of_window(part, *window) : part * plane;
    const Value target = editor.address(store.pointer, false, number, word, start);
    Value value = no_value;
    if (is_copy) {
      const Value source = editor.address(sites.all[0].pointer, false, number, word, start);
      value = editor.code().temporary(word);
      editor.code().load(Space::global, bits_type(word), {value}, source, 0).is_added = false;
    } else {
      value = word_of_pattern(editor, *stage.kernel, load, number, word, store.size / word);
    }
    editor.code().store(Space::global, bits_type(word), {value}, target, 0).is_added = false;
  }
  editor.leave();
  return std::move(editor).finish();
}

}  // namespace ptxbind::ir

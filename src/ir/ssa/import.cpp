#include "ir/ssa/import.hpp"

#include <algorithm>
#include <map>

namespace ptxbind::ir {
namespace {

template <class T>
void append(std::vector<T>& all, std::vector<T> more) {
  all.insert(all.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

// The new number of each source file.
std::map<int, int> import_files(std::vector<SourceFile>& files, const std::vector<SourceFile>& others) {
  std::map<int, int> numbers;
  for (const SourceFile& other : others) {
    const auto found = std::ranges::find(files, other.path, &SourceFile::path);
    const int unused = files.empty() ? 1 : std::ranges::max(files, {}, &SourceFile::index).index + 1;
    numbers[other.index] =
        found != files.end() ? found->index : files.emplace_back(SourceFile{unused, other.path}).index;
  }
  return numbers;
}

Procedure renumbered(Procedure procedure, const Imported& place, std::map<int, int>& files) {
  const auto value = [&](Value& each) { each = place.value(each); };
  const auto block = [&](BlockId& each) { each += each == no_block ? 0 : place.first_block; };
  for (auto* values : {&procedure.results, &procedure.parameters, &procedure.locals}) {
    std::ranges::for_each(*values, value);
  }
  for (BlockId& id : procedure.layout) {
    Block& each = procedure.blocks[id];
    for (Phi& phi : each.phis) {
      value(phi.result);
      for (Phi::Input& input : phi.inputs) input = {input.from + place.first_block, place.value(input.value)};
    }
    for_each_in_block(each, [&](Operation& operation) {
      for_each_use(operation, value);
      std::ranges::for_each(operation.results, value);
      operation.source.file = files[operation.source.file];
    });
    std::ranges::for_each(each.targets, block);
    block(each.next);
    block(id);
  }
  return procedure;
}

}  // namespace

Imported import_kernel(Program& program, const Program& other, std::string_view suffix) {
  using Kind = ValueInfo::Kind;
  const Imported place{static_cast<Value>(program.values.size()),
                       static_cast<BlockId>(program.kernel().blocks.size())};
  std::map<int, int> files = import_files(program.header.files, other.header.files);
  std::vector<std::int64_t> procedures;
  for (const Procedure& each : other.procedures) {
    const bool is_kernel = &each == &other.kernel();
    const auto is_same_outsider = [&](const Procedure& known) {
      return !known.declaration.is_defined && known.declaration.name == each.declaration.name;
    };
    if (const auto known = std::ranges::find_if(program.procedures, is_same_outsider);
        !each.declaration.is_defined && known != program.procedures.end()) {
      procedures.push_back(known - program.procedures.begin());
      continue;
    }
    procedures.push_back(is_kernel ? std::int64_t(program.kernel_index) : std::ssize(program.procedures));
    Procedure copy = renumbered(each, {place.first_value, is_kernel ? place.first_block : 0}, files);
    if (is_kernel) {
      Procedure& kernel = program.kernel();
      append(kernel.parameters, std::move(copy.parameters));
      append(kernel.locals, std::move(copy.locals));
      append(kernel.blocks, std::move(copy.blocks));
      append(kernel.layout, std::move(copy.layout));
    } else {
      if (copy.declaration.is_defined) copy.declaration.name += suffix;
      program.procedures.push_back(std::move(copy));
    }
  }
  for (ValueInfo value : other.values) {
    if (value.kind == Kind::variable) value.number += std::ssize(program.variables);
    if (value.kind == Kind::name) value.number += std::ssize(program.names);
    if (value.kind == Kind::function) value.number = procedures[value.number];
    program.add(value);
  }
  for (const Variable& variable : other.variables) program.variables.emplace_back(variable).name += suffix;
  append(program.names, other.names);
  for (const Value global : other.globals) program.globals.push_back(place.value(global));
  return place;
}

}  // namespace ptxbind::ir

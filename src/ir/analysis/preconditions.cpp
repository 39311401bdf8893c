#include "ir/analysis/preconditions.hpp"

#include <algorithm>
#include <charconv>

namespace ptxbind::ir {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

Extents extents_of(const Directive& directive) {
  Extents extents{1, 1, 1};
  for (std::size_t axis = 0; axis < std::min(directive.arguments.size(), extents.size()); ++axis) {
    extents[axis] = std::stoul(directive.arguments[axis]);
  }
  return extents;
}

}  // namespace

void refuse_at(const Program& program, const Operation& operation, Obstacle kind,
               fmt::format_string<std::string> reason) {
  refuse(kind, program.place(operation), reason, operation.form->spelling());
}

void require_known_instructions(const Program& program) {
  for_each_operation(program, [&](const Operation& operation) {
    if (operation.category() == Category::unknown) {
      refuse_at(program, operation, Obstacle::unknown_instruction, "the effect of {} is not known");
    }
    if (operation.category() == Category::grid_dependency) {
      refuse_at(program, operation, Obstacle::synchronization, "it has its own {}");
    }
    for (const Value input : operation.inputs) {
      if (program.kind(input) != ValueInfo::Kind::name) continue;
      const std::string& name = program.names[program.values[input].number];
      const bool is_plain = !name.starts_with('%') || name.starts_with("%lanemask_") ||
                            is_one_of(name, {"%laneid", "%warpid", "%nwarpid", "%dynamic_smem_size"});
      if (!is_plain) refuse(Obstacle::special_register, program.place(operation), "it reads {}", name);
    }
  });
}

void require_lone_threads(const Program& program) {
  for_each_operation(program, [&](const Operation& operation) {
    const Form& form = *operation.form;
    const Category category = form.category();
    const bool is_access = category == Category::load || category == Category::store;
    if (category == Category::cooperative || category == Category::atomic || category == Category::fence ||
        form.space() == Space::shared || form.opcode() == Opcode::cp || form.opcode() == Opcode::wmma ||
        (is_access &&
         form.has_any({Modifier::volatile_, Modifier::relaxed, Modifier::acquire, Modifier::release}))) {
      refuse_at(program, operation, Obstacle::cooperation, "its threads work together through {}");
    }
  });
  const bool has_shared = std::ranges::count(program.variables, Space::shared, &Variable::space) > 0;
  if (has_shared || std::ranges::count(program.names, "%dynamic_smem_size") > 0) {
    refuse(Obstacle::cooperation, {}, "it uses shared memory");
  }
}

bool has_lone_threads(const Program& program) {
  return static_cast<bool>(attempt([&] {
    require_lone_threads(program);
    return true;
  }));
}

void require_returning_callees(const Program& program) {
  for (const Procedure& callee : program.procedures) {
    if (&callee == &program.kernel()) continue;
    for_each_in_procedure(callee, [&](const Operation& operation) {
      if (operation.opcode() == Opcode::exit)
        refuse(Obstacle::control_flow, program.place(operation),
               "a function that it calls may end the thread");
    });
  }
}

void require_whole_index_reads(const Program& program) {
  for_each_operation(program, [&](const Operation& operation) {
    for (const Value input : operation.inputs) {
      if (program.values[input].is_axis() && size_of(operation.form->source_type()) != 4)
        refuse_at(program, operation, Obstacle::special_register, "{} reads its place in an unusual form");
    }
  });
}

void require_no_lane_reads(const Program& program) {
  for_each_operation(program, [&](const Operation& operation) {
    for (const Value input : operation.inputs) {
      const auto [kind, type, number] = program.values[input];
      if (kind == ValueInfo::Kind::name && program.names[number].starts_with('%'))
        refuse(Obstacle::special_register, program.place(operation), "it reads {}", program.names[number]);
    }
  });
}

bool is_dynamic_shared(const Variable& variable) {
  return variable.space == Space::shared && variable.linkage == Linkage::external;
}

void require_same_warps(const Program& program, int target) {
  constexpr int first_with_independent_threads = 70;
  if (target_number(program.header) >= first_with_independent_threads ||
      target < first_with_independent_threads)
    return;
  // The assembler keeps a warp's threads in step for old targets only, so threads that talk may depend on it.
  for_each_operation(program, [&](const Operation& operation) {
    const Form& form = *operation.form;
    const bool communicates = form.category() == Category::cooperative ||
                              form.category() == Category::fence || form.has(Modifier::volatile_) ||
                              form.space() == Space::shared;
    if (communicates && !operation.is_added) {
      refuse(Obstacle::target, program.place(operation), "its {} may rely on the warps of {} running in step",
             form.spelling(), program.header.target);
    }
  });
}

void require_block(const Program& program, const Extents& block) {
  for (const Directive& directive : program.kernel().declaration.directives) {
    if (!is_one_of(directive.name,
                   {"maxntid", "reqntid", "minnctapersm", "maxnctapersm", "maxnreg", "pragma"})) {
      refuse(Obstacle::cooperation, {}, "it is declared with .{}", directive.name);
    }
    if ((directive.name == "maxntid" && volume(block) > volume(extents_of(directive))) ||
        (directive.name == "reqntid" && block != extents_of(directive))) {
      refuse(Obstacle::other, {}, "its .{} forbids a block of {}x{}x{}", directive.name, block[0], block[1],
             block[2]);
    }
  }
}

int target_number(const Module& header) {
  const std::string& target = header.target;
  int number = 0;
  if (target.starts_with("sm_")) std::from_chars(target.data() + 3, target.data() + target.size(), number);
  if (number < 30) refuse(Obstacle::target, {}, "its target, {}, is not sm_30 or later", target);
  return number;
}

}  // namespace ptxbind::ir

subdir('syntax')

ir_common = files('extract.cpp', 'index.cpp', 'kernel.cpp', 'result.cpp')
ir_ssa = files('ssa/builder.cpp', 'ssa/coalesce.cpp', 'ssa/control_flow.cpp', 'ssa/form.cpp', 'ssa/import.cpp',
  'ssa/lift.cpp', 'ssa/lower.cpp', 'ssa/paths.cpp', 'ssa/program.cpp', 'ssa/promote.cpp', 'ssa/verify.cpp')
ir_analysis = files('analysis/access_pattern.cpp', 'analysis/access_set.cpp', 'analysis/accesses.cpp', 'analysis/arguments.cpp',
  'analysis/bounds_check.cpp', 'analysis/data_flow.cpp', 'analysis/effects.cpp', 'analysis/exposure.cpp',
  'analysis/index_expression.cpp', 'analysis/indices.cpp', 'analysis/origins.cpp', 'analysis/preconditions.cpp',
  'analysis/index_conditions.cpp', 'analysis/index_loops.cpp', 'analysis/inequalities.cpp', 'analysis/terms.cpp',
  'analysis/distances.cpp', 'analysis/divergence.cpp', 'analysis/overwritten_stores.cpp',
  'analysis/index_values.cpp', 'analysis/load_knowledge.cpp', 'analysis/rounding.cpp')
ir_passes = files('passes/bake.cpp', 'passes/cluster.cpp', 'passes/conceal.cpp', 'passes/dependent_launch.cpp',
  'passes/contraction.cpp', 'passes/drop_arguments.cpp', 'passes/edits.cpp', 'passes/forward.cpp', 'passes/fuse.cpp', 'passes/fusion.cpp',
  'passes/merge.cpp', 'passes/pipeline.cpp', 'passes/rounding_choices.cpp',
  'passes/stacking.cpp', 'passes/variable_arguments.cpp',
  'analysis/maxima.cpp', 'passes/spread.cpp')
ir_thread_passes = files('passes/cap_registers.cpp', 'passes/coarsen.cpp', 'passes/divide.cpp', 'passes/prune.cpp',
  'passes/division.cpp', 'passes/hoist.cpp', 'passes/logical_thread.cpp',
  'passes/memory_order.cpp', 'passes/opening.cpp', 'passes/read_only.cpp', 'passes/reshape.cpp',
  'passes/block_independence.cpp', 'passes/group.cpp', 'passes/reuse.cpp', 'passes/reverse.cpp', 'passes/unroll.cpp', 'passes/vectorize.cpp')
ir_launch_passes = files('analysis/block_trace.cpp', 'analysis/known_integers.cpp', 'analysis/seams.cpp',
  'analysis/sites.cpp', 'passes/drop_stores.cpp', 'passes/independence.cpp',
  'passes/narrow.cpp', 'passes/pack.cpp', 'passes/prepare.cpp', 'passes/producer.cpp', 'passes/reduction.cpp',
  'passes/flatten.cpp', 'passes/stage_cache.cpp', 'passes/stage_editor.cpp', 'passes/stencil.cpp', 'passes/tree.cpp')

ir_library = static_library('ir', ir_syntax, ir_common, ir_ssa, ir_analysis, ir_passes, ir_thread_passes, ir_launch_passes,
  dependencies: base, kwargs: internal_library)
ir = declare_dependency(link_with: ir_library, dependencies: base)

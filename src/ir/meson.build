subdir('syntax')

ir_common = files('extract.cpp', 'index.cpp', 'kernel.cpp', 'result.cpp')
ir_ssa = files('ssa/builder.cpp', 'ssa/coalesce.cpp', 'ssa/control_flow.cpp', 'ssa/form.cpp', 'ssa/import.cpp',
  'ssa/lift.cpp', 'ssa/lower.cpp', 'ssa/paths.cpp', 'ssa/program.cpp', 'ssa/promote.cpp', 'ssa/verify.cpp')
ir_analysis = files('analysis/access_pattern.cpp', 'analysis/access_set.cpp', 'analysis/accesses.cpp',
  'analysis/arguments.cpp', 'analysis/block_trace.cpp', 'analysis/bounds_check.cpp', 'analysis/data_flow.cpp',
  'analysis/distances.cpp', 'analysis/divergence.cpp', 'analysis/effects.cpp', 'analysis/exposure.cpp',
  'analysis/index_conditions.cpp', 'analysis/index_expression.cpp', 'analysis/index_loops.cpp',
  'analysis/index_values.cpp', 'analysis/indices.cpp', 'analysis/inequalities.cpp', 'analysis/known_integers.cpp',
  'analysis/load_knowledge.cpp', 'analysis/maxima.cpp', 'analysis/origins.cpp', 'analysis/overwritten_stores.cpp',
  'analysis/preconditions.cpp', 'analysis/rounding.cpp', 'analysis/seams.cpp', 'analysis/sites.cpp',
  'analysis/terms.cpp')
ir_passes = files('passes/block_independence.cpp', 'passes/cluster.cpp', 'passes/contraction.cpp',
  'passes/division.cpp', 'passes/edits.cpp', 'passes/flatten.cpp', 'passes/forward.cpp', 'passes/fusion.cpp',
  'passes/independence.cpp', 'passes/logical_thread.cpp', 'passes/memory_order.cpp', 'passes/narrow.cpp',
  'passes/opening.cpp', 'passes/pack.cpp', 'passes/pipeline.cpp', 'passes/prepare.cpp', 'passes/producer.cpp',
  'passes/reduction.cpp', 'passes/rounding_choices.cpp', 'passes/stacking.cpp', 'passes/stage_cache.cpp',
  'passes/stage_editor.cpp', 'passes/stencil.cpp', 'passes/variable_arguments.cpp')

# Each line of the pipeline brings its file, so that a new pass is listed only there.
foreach line : fs.read('passes/pipeline.cpp').split('\n')
  if line.strip().startswith('PASS(')
    ir_passes += files('passes' / line.split('(')[1].split(')')[0] + '.cpp')
  endif
endforeach

ir_library = static_library('ir', ir_syntax, ir_common, ir_ssa, ir_analysis, ir_passes, dependencies: base,
  kwargs: internal_library)
ir = declare_dependency(link_with: ir_library, dependencies: base)

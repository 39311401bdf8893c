library_sources += files(
  'baked_kernel.cpp', 'batch.cpp', 'batch_scope.cpp', 'batch_state.cpp', 'captured_work.cpp', 'keyed_calls.cpp', 'drafting.cpp',
  'explain.cpp', 'grouping.cpp', 'optimizer.cpp', 'outline.cpp', 'pattern.cpp', 'plan.cpp',
  'plan_cache.cpp', 'recipe.cpp', 'replay.cpp', 'rewritable.cpp', 'rewritten.cpp', 'run.cpp', 'schedule.cpp',
  'step_graph.cpp', 'tuner.cpp',
)

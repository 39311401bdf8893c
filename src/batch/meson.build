library_sources += files(
  'baked_kernel.cpp', 'batch.cpp', 'batch_scope.cpp', 'batch_state.cpp', 'submit.cpp', 'captured_work.cpp', 'describe_run.cpp',
  'dump.cpp', 'early_start.cpp', 'explain.cpp', 'graph_segment.cpp', 'kernel_cache.cpp', 'keyed_calls.cpp', 'loaded_schedule.cpp',
  'optimization.cpp', 'pattern.cpp', 'aliasing.cpp', 'plan.cpp', 'plan_cache.cpp', 'replay.cpp', 'run.cpp', 'memory_copies.cpp',
  'pacer.cpp', 'schedule_search.cpp', 'shadowing.cpp', 'step_grouping.cpp', 'tuner.cpp', 'verify.cpp',
)

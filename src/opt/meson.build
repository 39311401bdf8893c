opt_library = static_library('opt',
  files('clustering.cpp', 'dependences.cpp', 'kernel_facts.cpp', 'launch_graph.cpp', 'liveness.cpp', 'packing.cpp',
    'remark.cpp', 'schedule.cpp', 'shuffle.cpp',
    'groupings.cpp', 'scheduler.cpp', 'search.cpp', 'strategy.cpp', 'variant.cpp'),
  dependencies: ir, kwargs: internal_library)
opt = declare_dependency(link_with: opt_library, dependencies: ir)

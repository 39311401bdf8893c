subdir('syntax')

# The headers beside this file are what other folders use. The folders below hold their parts.
ir_interface = files('bake.cpp', 'dependent_launch.cpp', 'effects.cpp', 'extract.cpp', 'footprint.cpp', 'fuse.cpp',
  'index.cpp', 'kernel.cpp', 'merge.cpp', 'rounding.cpp')
ir_analysis = files('analysis/accesses.cpp', 'analysis/affine.cpp', 'analysis/arguments.cpp',
  'analysis/elementwise.cpp', 'analysis/flow.cpp', 'analysis/folding.cpp', 'analysis/instructions.cpp',
  'analysis/origins.cpp', 'analysis/preconditions.cpp', 'analysis/stored_values.cpp', 'analysis/symbols.cpp')
ir_rewrite = files('rewrite/edit.cpp', 'rewrite/forward.cpp')

ir_library = static_library('ir', ir_interface, ir_syntax, ir_analysis, ir_rewrite,
  dependencies: base, kwargs: internal_library)
ir = declare_dependency(link_with: ir_library, dependencies: base)

ir_text = files('lexer.cpp', 'module.cpp', 'parse.cpp', 'parse_operand.cpp', 'print.cpp', 'scopes.cpp')
ir_analyses = files('accesses.cpp', 'affine.cpp', 'arguments.cpp', 'effects.cpp', 'elementwise.cpp', 'flow.cpp',
  'folding.cpp', 'footprint.cpp', 'index.cpp', 'instructions.cpp', 'kernel.cpp', 'origins.cpp',
  'preconditions.cpp', 'rounding.cpp', 'stored_values.cpp', 'symbols.cpp')
ir_rewrites = files('bake.cpp', 'dependent_launch.cpp', 'edit.cpp', 'extract.cpp', 'forward.cpp', 'fuse.cpp',
  'merge.cpp')

ir_library = static_library('ir', ir_text, ir_analyses, ir_rewrites, dependencies: base, kwargs: internal_library)
ir = declare_dependency(link_with: ir_library, dependencies: base)

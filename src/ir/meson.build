ir_library = static_library('ir',
  # Text and data.
  'lexer.cpp', 'module.cpp', 'parse.cpp', 'parse_operand.cpp', 'print.cpp', 'scopes.cpp',
  # Analyses.
  'accesses.cpp', 'arguments.cpp', 'effects.cpp', 'flow.cpp', 'index.cpp', 'instructions.cpp', 'kernel.cpp',
  'origins.cpp', 'preconditions.cpp', 'symbols.cpp',
  # Rewrites.
  'extract.cpp',
  dependencies: base, kwargs: internal_library)
ir = declare_dependency(link_with: ir_library, dependencies: base)

ir_library = static_library('ir',
  'lexer.cpp', 'module.cpp', 'parse.cpp', 'parse_operand.cpp', 'print.cpp', 'scopes.cpp',
  dependencies: base, kwargs: internal_library)
ir = declare_dependency(link_with: ir_library, dependencies: base)

ir_syntax = files('array_elements.cpp', 'lexer.cpp', 'module.cpp', 'opcodes.cpp', 'parse.cpp', 'parse_constant.cpp',
  'parse_operand.cpp', 'parse_variable.cpp', 'print.cpp', 'scopes.cpp', 'symbols.cpp')

ir_syntax = files('lexer.cpp', 'module.cpp', 'parse.cpp', 'parse_operand.cpp', 'parse_variable.cpp', 'print.cpp',
  'scopes.cpp')

test('command', executable('command-tests', 'command_test.cpp', dependencies: [test_support, json], kwargs: test_program),
  depends: [ptxbind_command, generator_tests], kwargs: test_run)

adoption_tests = executable('adoption-tests', 'consumer.cpp', 'build_systems_test.cpp', 'definitions_test.cpp',
  'languages_test.cpp', 'shipping_test.cpp',
  cpp_args: [
    '-DHOST_COMPILER_COMMAND="@0@"'.format(' '.join(cpp.cmd_array())),
    is_instrumented,
  ],
  dependencies: test_support, kwargs: test_program)
test('adoption', adoption_tests, depends: [ptxbind_command, sim_library, kernels_library], priority: 1, kwargs: test_run)

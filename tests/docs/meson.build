test('docs', executable('docs-tests', 'docs_test.cpp', 'tutorial_test.cpp', cpp_args: host_compiler, dependencies: test_support, kwargs: test_program),
  depends: [ptxbind_command, sim_library, examples], kwargs: test_run)

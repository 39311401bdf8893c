ir_tests = executable('ir-tests',
  'parse_test.cpp', 'fuzz_test.cpp', 'effects_test.cpp', 'extract_test.cpp', 'rounding_test.cpp',
  'bake_test.cpp', 'dependent_launch_test.cpp', 'merge_test.cpp', 'footprint_test.cpp', 'fuse_test.cpp',
  'random_rewrite_test.cpp', 'kernels.cpp', 'launches.cpp',
  dependencies: [test_support, ir, driver, ptxbind_dep], kwargs: test_program)
test('ir', ir_tests, kwargs: test_run)

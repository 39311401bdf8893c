ir_tests = executable('ir-tests',
  'parse_test.cpp', 'fuzz_test.cpp', 'extract_test.cpp', 'ssa_test.cpp', 'effects_test.cpp', 'indices_test.cpp',
  'rounding_test.cpp', 'bake_test.cpp', 'merge_test.cpp', 'fusion_test.cpp', 'fuse_test.cpp', 'joining_test.cpp',
  'pass_files_test.cpp',
  'random_rewrite_test.cpp', 'patterns_test.cpp', 'kernels.cpp', 'random_indices.cpp', 'launches.cpp',
  'spread_test.cpp',
  'divide_test.cpp', 'random_threads_test.cpp', 'random_loops_test.cpp', 'random_blocks_test.cpp',
  'contraction_test.cpp', 'conceal_test.cpp',
  dependencies: [test_support, ir, driver, ptxbind_dep], kwargs: test_program)
test('ir', ir_tests, depends: [ptxbind_command, sim_library], kwargs: test_run)

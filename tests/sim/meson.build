sim_test_kernels = []
if nvcc.found()
  foreach name, arguments : {
    'language': ['kernels/language.cu', '-arch=compute_75', '-lineinfo'],
    'language_debug': ['kernels/language.cu', '-arch=compute_75', '-G'],
    'libraries_75': ['kernels/libraries.cu', '-arch=compute_75'],
    'libraries_90': ['kernels/libraries.cu', '-arch=compute_90'],
  }
    sim_test_kernels += custom_target(input: arguments[0], output: name + '.ptx',
      command: [nvcc, '-ptx', arguments[1], arguments.get(2, []), '@INPUT@', '-o', '@OUTPUT@'], build_by_default: true)
  endforeach
endif

sim_tests = executable('sim-tests',
  'acceptance_test.cpp', 'driver_test.cpp', 'early_start_test.cpp', 'graphs_test.cpp', 'instruction_forms.cpp', 'instruction_runner.cpp',
  'instructions_test.cpp', 'kernels_test.cpp', 'raw_driver.cpp', 'simulator_test.cpp',
  dependencies: [test_support, driver, ptxbind_dep], kwargs: test_program)
test('sim', sim_tests, depends: [sim_library, sim_test_kernels], kwargs: test_run)

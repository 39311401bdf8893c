base_sources = files('files_test.cpp', 'layers_test.cpp', 'process_test.cpp')
base_sources += nvcc.found() ? files('cuda_declarations_test.cpp') : needs_nvcc
test('base', executable('base-tests', base_sources,
  cpp_args: nvcc.found() ? ['-isystem' + toolkit_root / 'include'] : [],
  dependencies: test_support, kwargs: test_program), kwargs: test_run)

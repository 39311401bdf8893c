base_sources = files('files_test.cpp', 'process_test.cpp')
base_sources += nvcc.found() ? files('cuda_declarations_test.cpp') : needs_nvcc
test('base', executable('base-tests', base_sources,
  include_directories: nvcc.found() ? include_directories(toolkit_root / 'include', is_system: true) : [],
  dependencies: test_support, kwargs: test_program), kwargs: test_run)

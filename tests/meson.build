catch2 = dependency('catch2', include_type: 'system')

test_support_library = static_library('test-support', 'support/main.cpp',
  dependencies: [base, catch2], override_options: ['optimization=0'])
test_support = declare_dependency(link_whole: test_support_library, include_directories: '.', dependencies: [base, catch2])

# Tests compile without optimisation, in a third of the time; the code under test keeps it.
test_program = {'override_options': ['optimization=0']}

test_environment = environment({
  'PTXBIND_TEST_SOURCE': meson.project_source_root(),
  'PTXBIND_TEST_BUILD': meson.project_build_root(),
  'PTXBIND_TEST_NVCC': nvcc.found() ? nvcc.full_path() : '',
})
test_run = {'env': test_environment, 'timeout': 1500}

subdir('base')
subdir('ir')
subdir('image')
subdir('sim')
subdir('dispatch')
subdir('batch')
subdir('generator')
subdir('ptx')
subdir('tools')

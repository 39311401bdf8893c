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

# Other toolchains cannot link such a library.
is_instrumented = '-DIS_INSTRUMENTED=@0@'.format(get_option('b_sanitize') != 'none' or get_option('b_coverage'))

needs_nvcc = files('support/needs_nvcc.cpp')
needs_shared = files('support/needs_shared.cpp')

# Wrappers for the reference files, in namespace `reference`.
reference_folder = meson.project_source_root() / '../shared/reference'
has_reference = nvcc.found() and fs.is_dir(reference_folder)
if has_reference
  reference_files = []
  foreach file : ['copyunpad_wrapper.go', 'elembinop.cu', 'exchange_wrapper.go', 'madd2_wrapper.go']
    reference_files += custom_target('reference-' + file, input: reference_folder / file, kwargs: generated,
      command: [generate, '--namespace', 'reference', file.endswith('.cu') ? ['--nvcc', nvcc, '--arch', '75,90'] : []])
  endforeach
  reference_wrappers = declare_dependency(
    link_whole: static_library('reference-wrappers', reference_files, dependencies: ptxbind_dep),
    sources: [reference_files[0][0], reference_files[1][0], reference_files[2][0], reference_files[3][0]],
    include_directories: '.', dependencies: ptxbind_dep)
endif

subdir('base')
subdir('ir')
subdir('image')
subdir('sim')
subdir('dispatch')
subdir('opt')
subdir('batch')
subdir('generator')
subdir('ptx')
subdir('tools')
subdir('capi')
subdir('adoption')
subdir('docs')

capi_sources = needs_nvcc
if nvcc.found()
  capi_sources = [files('addresses_test.cpp', 'calls_test.cpp', 'wrappers_test.cpp', '../generator/frozen/released.c')]
  foreach input, options : {'cases.cu': ['--nvcc', nvcc, '--arch=75'], '../generator/cases/bare.ptx': []}
    capi_sources += custom_target('c-' + fs.stem(input), input: input, command: [generate_c, options], kwargs: generated_c)
  endforeach
endif

test('capi', executable('capi-tests', capi_sources, 'generate_test.cpp', 'go_test.cpp',
  cpp_args: ['-DC_COMPILER="@0@"'.format(meson.get_compiler('c').cmd_array()[-1]), is_instrumented],
  dependencies: [test_support, ptxbind_dep, driver, json], kwargs: test_program), depends: [ptxbind_command, sim_library], kwargs: test_run)

generate_only = [ptxbind_command, 'generate', '--quiet', '-o', '@OUTDIR@', '@INPUT@']
generated_files = ['@BASENAME@.hpp', '@BASENAME@.cpp']

generator_test_sources = files('parts_test.cpp', 'toolkit_test.cpp', 'flags_test.cpp', 'import_test.cpp', 'frozen/format1.cpp')
foreach input : ['bare.ptx', 'legacy_wrapper.go']
  generator_test_sources += custom_target(input, input: 'cases' / input, output: generated_files, command: generate_only)
endforeach

host_compiler = '-DHOST_COMPILER="@0@"'.format(cpp.cmd_array()[-1])
generator_tests = executable('generator-tests', generator_test_sources, cpp_args: host_compiler,
  dependencies: [test_support, generator, ptxbind_dep], kwargs: test_program)
test('generator', generator_tests, depends: ptxbind_command, kwargs: test_run)

if not nvcc.found()
  subdir_done()
endif

echo_writer = executable('echo-writer', 'echo_writer.cpp', dependencies: base, kwargs: test_program)
echo = custom_target('echo', output: ['echo.cu', 'echo_test.cpp'], command: [echo_writer, '@OUTDIR@', '1', '40'])

wrapper_test_sources = [files('wrappers_test.cpp', 'compile_errors_test.cpp', 'cuda_types_test.cpp', 'defaults_test.cpp'), echo[1]]
foreach name, case : {
  'calls': ['cases/calls.cu', ['--arch=75,80', '--std=17', '--instantiate=fluid::advect<{float,double},{2,3}>']],
  'defaults': ['cases/defaults.cu', ['--arch=75', '--std=17']],
  'layouts': ['cases/layouts.cu', ['--arch=75', '--compress']],
  'libraries': ['cases/libraries.cu', ['--arch=75,80', '--std=17']],
  'particles': ['cases/particles.cu', ['--arch=75', '--cubin=90', '--host-include=particle.h', '--namespace=my::gpu']],
  'echo': [echo[0], ['--arch=75']],
}
  wrapper_test_sources += custom_target(name + '-wrappers', input: case[0], output: generated_files, depfile: name + '.d',
    command: [generate_only, '--nvcc', nvcc, '--depfile', '@DEPFILE@', '-w', case[1]])
endforeach

test('wrappers', executable('wrapper-tests', wrapper_test_sources, cpp_args: host_compiler,
  include_directories: 'cases', dependencies: [test_support, ptxbind_dep, cudart.partial_dependency(includes: true, compile_args: true)],
  kwargs: test_program), kwargs: test_run)

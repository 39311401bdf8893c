project('ptxbind', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'libdir=lib', 'pkgconfig.relocatable=true'])

cpp = meson.get_compiler('cpp')
fmt = dependency('fmt', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
zstd = dependency('libzstd')
threads = dependency('threads')
dl = dependency('dl')

# Only compiling .cu files needs the toolkit.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('toolkit'))
fs = import('fs')
toolkit_root = nvcc.found() ? fs.parent(fs.parent(nvcc.full_path())) : ''

subdir('src')
subdir('generator')
subdir('tools/command')
subdir('ptx')
subdir('tools/cmake')
if get_option('tests') and not meson.is_subproject()
  # Tests and benchmarks run beside NVIDIA's own libraries.
  toolkit_libraries = [toolkit_root / 'lib64', toolkit_root / 'lib']
  cudart = not nvcc.found() ? disabler() : declare_dependency(
    include_directories: include_directories(toolkit_root / 'include', is_system: true),
    dependencies: [cpp.find_library('cudart_static', dirs: toolkit_libraries), dl, threads])
  cufft = nvcc.found() ? cpp.find_library('cufft', dirs: toolkit_libraries, required: false) : disabler()

  # What a custom_target needs to run the generator.
  generate = [ptxbind_command, 'generate', '-q', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@', '@INPUT@']
  generated = {'output': ['@BASENAME@.hpp', '@BASENAME@.cpp'], 'depfile': '@BASENAME@.d'}
  generate_c = [generate, '--lang=c']
  generated_c = {'output': ['@BASENAME@.h', '@BASENAME@.c'], 'depfile': '@BASENAME@.c.d'}
  add_languages('c', native: false)

  subdir('examples')
  subdir('tests')
  subdir('tools/bench')
endif

project('ptxbind', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'libdir=lib', 'pkgconfig.relocatable=true'])

# It names the libraries' files, so that an install leaves alone those that older programs load.
abi_version = 1

cpp = meson.get_compiler('cpp')
fmt = dependency('fmt', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
zstd = dependency('libzstd')
threads = dependency('threads')
dl = dependency('dl')

# Only compiling .cu files needs the toolkit.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('toolkit'))
fs = import('fs')
if nvcc.found()
  # The nvcc on PATH may be a link or a script, so it is asked where it lives.
  nvcc_settings = run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
  toolkit_root = fs.parent(nvcc_settings.split('_HERE_=')[1].split('\n')[0])
endif

subdir('src')
subdir('generator')
subdir('tools/command')
subdir('ptx')
subdir('tools/cmake')
if get_option('tests') and not meson.is_subproject()
  # What a custom_target needs to run the generator.
  generate = [ptxbind_command, 'generate', '-q', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@', '@INPUT@']
  generated = {'output': ['@BASENAME@.hpp', '@BASENAME@.cpp'], 'depfile': '@BASENAME@.d'}
  generate_c = [generate, '--lang=c']
  generated_c = {'output': ['@BASENAME@.h', '@BASENAME@.c'], 'depfile': '@BASENAME@.c.d'}
  add_languages('c', native: false)

  subdir('examples')

  # Tests and benchmarks compile for targets that only CUDA 13 knows, and run beside NVIDIA's own libraries.
  if nvcc.found() and not run_command(nvcc, '--list-gpu-arch', check: true).stdout().contains('compute_110')
    assert(not get_option('toolkit').enabled(), 'The tests need CUDA 13 or later; or use -Dtests=false')
    nvcc = find_program('', required: false)
  endif
  if nvcc.found()
    toolkit_libraries = [toolkit_root / 'lib64', toolkit_root / 'lib']
    # Not include_directories(), which refuses a toolkit that lies inside the checkout.
    cudart = declare_dependency(compile_args: '-isystem' + toolkit_root / 'include',
      dependencies: [cpp.find_library('cudart_static', dirs: toolkit_libraries), dl, threads])
    cufft = cpp.find_library('cufft', dirs: toolkit_libraries, required: false)
  endif
  subdir('tests')
  subdir('tools/bench')
endif

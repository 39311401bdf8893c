project('scale', 'cpp', default_options: ['cpp_std=c++20'])

# An installed ptxbind, or else the one that subprojects/ptxbind.wrap names.
ptxbind = dependency('ptxbind', fallback: 'ptxbind', default_options: ['toolkit=disabled'])
command = find_program('ptxbind', dirs: ptxbind.get_variable('bindir').replace('\\ ', ' '))  # pkg-config escapes blanks

flags = ['-I' + meson.current_source_dir() / 'include', '-DFACTOR=10']

# The kernels also get what Meson defines for the host: CPPFLAGS, CXXFLAGS, -Dcpp_args and -Db_ndebug.
kernel_flags = []
foreach flag : get_option('cpp_args')
  kernel_flags += flag.substring(0, 2) in ['-D', '-U', '-I'] ? flag : []
endforeach
ndebug = get_option('b_ndebug')
if ndebug == 'true' or (ndebug == 'if-release' and get_option('buildtype') in ['release', 'plain'])
  kernel_flags += '-DNDEBUG'
endif

wrappers = generator(command, output: ['@BASENAME@.hpp', '@BASENAME@.cpp'], depfile: '@BASENAME@.d',
  arguments: ['generate', '-q', '--arch=75', kernel_flags, flags, '-o', '@BUILD_DIR@', '--depfile', '@DEPFILE@', '@INPUT@'])

executable('scale', 'main.cpp', wrappers.process('scale.cu'), cpp_args: flags, dependencies: ptxbind)

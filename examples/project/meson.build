project('scale', 'cpp', default_options: ['cpp_std=c++20'])

# An installed ptxbind, or else the one that subprojects/ptxbind.wrap names.
ptxbind = dependency('ptxbind', fallback: 'ptxbind', default_options: ['toolkit=disabled'])
command = find_program('ptxbind', dirs: ptxbind.get_variable('bindir').replace('\\ ', ' '))  # pkg-config escapes blanks

flags = ['-I' + meson.current_source_dir() / 'include', '-DFACTOR=10']
wrappers = generator(command, output: ['@BASENAME@.hpp', '@BASENAME@.cpp'], depfile: '@BASENAME@.d',
  arguments: ['generate', '-q', '--arch=75', flags, '-o', '@BUILD_DIR@', '--depfile', '@DEPFILE@', '@INPUT@'])

executable('scale', 'main.cpp', wrappers.process('scale.cu'), cpp_args: flags, dependencies: ptxbind)

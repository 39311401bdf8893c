cmake_folder = get_option('libdir') / 'cmake/ptxbind'

# Paths are relative to the package's own folder, so that the install can be moved.
to_prefix = ''
foreach part : cmake_folder.split('/')
  to_prefix += '/..'
endforeach

foreach name : ['ptxbind-config.cmake', 'ptxbind-config-version.cmake']
  configure_file(input: name + '.in', output: name, format: 'cmake@', install_dir: cmake_folder, configuration: {
    'VERSION': meson.project_version(),
    'TO_PREFIX': to_prefix,
    'BINDIR': get_option('bindir'),
    'LIBDIR': get_option('libdir'),
    'INCLUDEDIR': get_option('includedir'),
    'SUFFIX': has_shared ? 'so' : 'a',
    'STATIC_LINK_ARGUMENTS': ' '.join(static_link_arguments),
  })
endforeach
install_data('ptxbind-add-kernels.cmake', 'ptxbind-record-flags.sh', install_dir: cmake_folder)

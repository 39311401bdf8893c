cli11 = dependency('CLI11', include_type: 'system')

ptxbind_command = executable('ptxbind', 'main.cpp', 'generate_command.cpp', 'inspect_command.cpp', 'doctor_command.cpp',
  'opt_command.cpp',
  cpp_args: '-DPTXBIND_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [generator, ptxbind_dep, cli11, json],
  install: true, install_rpath: '$ORIGIN/../' + get_option('libdir'))
meson.override_find_program('ptxbind', ptxbind_command)

cli11 = dependency('CLI11', include_type: 'system')

ptxbind_command = executable('ptxbind', 'main.cpp', 'generate_command.cpp', 'inspect_command.cpp', 'doctor_command.cpp',
  'opt_command.cpp',
  cpp_args: '-DPTXBIND_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [generator, ptxbind_dep, cli11, json],
  # It only reads the command line, and optimising that library would take longer than all the rest here.
  override_options: unity + ['optimization=0'],
  install: true, install_rpath: '$ORIGIN/../' + get_option('libdir'))
meson.override_find_program('ptxbind', ptxbind_command)

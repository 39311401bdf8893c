# One low target serves every later GPU: the driver compiles it for each.
generate_kernels = ['generate', '--arch', '75']
with_parameters = ['--host-include', 'parameters.hpp']

kernel_sources = []

# The field kernels are checked in, so they need no toolkit. `ninja regenerate-kernels` rewrites them, and the
# tests run these commands with --check.
checked_in_kernels = {}
regenerations = []
foreach name, options : {'madd2': [], 'corner': with_parameters, 'exchange': with_parameters}
  arguments = [generate_kernels, options, '-o', meson.current_source_dir() / 'generated', files('device' / name + '.cu')]
  checked_in_kernels += {name: arguments}
  regenerations += run_target('regenerate-' + name, command: [ptxbind_command, arguments])
  kernel_sources += files('generated' / name + '.cpp', 'host' / name + '.cpp')
endforeach
alias_target('regenerate-kernels', regenerations)

if nvcc.found()
  foreach name, namespace : {
    'arithmetic': 'arithmetic', 'comparison': 'comparison', 'power': 'power',
    'add_products': 'kernels', 'sums': 'kernels', 'extremes': 'kernels',
  }
    kernel_sources += custom_target(name, input: 'device' / name + '.cu', output: [name + '.hpp', name + '.cpp'], depfile: name + '.d',
      command: [ptxbind_command, generate_kernels, '-q', '--compress', '--nvcc', nvcc, '--namespace', namespace,
        '-I', meson.project_source_root() / 'src/include', with_parameters, '--host-include', 'ptxbind/kernels/operation.hpp',
        '-o', '@OUTDIR@', '--depfile', '@DEPFILE@', '@INPUT@'])
  endforeach
  kernel_sources += files('host/binary.cpp', 'host/extremes.cpp', 'host/sums.cpp', 'host/with_families.cpp')
else
  kernel_sources += files('host/without_families.cpp')
endif
summary('Bundled kernels', nvcc.found() ? 'all' : 'madd2, copyunpad, copypad and addexchange; binary, mulsum and the reductions need the CUDA toolkit')

kernel_exports = meson.project_source_root() / 'src/exports.map'
kernels_library = library('ptxbind-kernels', kernel_sources,
  soversion: abi_version,
  include_directories: [internal_includes, 'device'],
  dependencies: [ptxbind_dep, fmt],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + kernel_exports,
  link_depends: kernel_exports,
  install: true,
  install_rpath: '$ORIGIN')

kernels_dep = declare_dependency(link_with: kernels_library, dependencies: ptxbind_dep)
meson.override_dependency('ptxbind-kernels', kernels_dep)

import('pkgconfig').generate(name: 'ptxbind-kernels', description: 'The kernels that come with ptxbind',
  requires: 'ptxbind', libraries: ['-L${libdir}', '-lptxbind-kernels'])

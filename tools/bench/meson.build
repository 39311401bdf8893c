# Each section adds its files and dependencies.
bench_sources = files('main.cpp', 'simulator.cpp')
bench_dependencies = [ptxbind_dep, driver]

# The peers are built by nvcc and use cudart.
if nvcc.found()
  nvcc_object = generator(nvcc, output: '@BASENAME@.cu.o', depfile: '@BASENAME@.cu.d',
    arguments: ['-std=c++20', '-O2', '-arch=sm_90', '-Xcompiler=-fPIC', '-MD', '-MF', '@DEPFILE@', '@EXTRA_ARGS@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  bench_dependencies += [cudart, image]

  bench_kernels = {}
  foreach name : ['micromagnetics', 'programs', 'scale_add']
    bench_kernels += {name: custom_target(name, input: name + '.cu', kwargs: generated, build_by_default: false,
      command: [generate, '--nvcc', nvcc, '--arch', '75,90',
        name == 'micromagnetics' ? ['--instantiate', 'weighted_sum<{3,4,5,6}>'] : []])}
  endforeach
  bench_sources += [files('embedded_ptx.cpp', 'launch.cpp', 'programs_host.cpp', 'steps.cpp'),
    custom_target('scale_add-c', input: 'scale_add.cu', kwargs: generated_c, build_by_default: false,
      command: [generate_c, '--nvcc', nvcc, '--arch', '75,90']),
    nvcc_object.process('launch_peers.cu'), bench_kernels['programs'], bench_kernels['scale_add']]
  if has_reference and cufft.found()
    bench_sources += [files('batches.cpp', 'cold_start.cpp', 'rk45.cpp'), bench_kernels['micromagnetics']]
    bench_dependencies += [reference_wrappers, cufft]
  endif

  cublas = cpp.find_library('cublas', dirs: toolkit_libraries, required: false)
  if cublas.found()
    bench_sources += files('kernels.cpp')
    bench_sources += nvcc_object.process('kernels_peers.cu', extra_args: ['-I', meson.project_source_root() / 'src/include'])
    bench_dependencies += [reference_kernels, cublas,
      declare_dependency(compile_args: '-DPTXBIND_NVCC="@0@"'.format(nvcc.full_path()))]
  endif
endif

executable('ptxbind-bench', bench_sources, dependencies: bench_dependencies, build_by_default: false)

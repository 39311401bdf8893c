# Each section adds its files and dependencies.
bench_sources = files('main.cpp', 'simulator.cpp')
bench_dependencies = [ptxbind_dep, driver]

# The peers are built by nvcc and use cudart.
if nvcc.found()
  nvcc_object = generator(nvcc, output: '@BASENAME@.cu.o', depfile: '@BASENAME@.cu.d',
    arguments: ['-std=c++20', '-O2', '-arch=sm_90', '-Xcompiler=-fPIC', '-MD', '-MF', '@DEPFILE@', '@EXTRA_ARGS@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  bench_dependencies += [cudart, image]

  generate_for_bench = [generate, '--nvcc', nvcc, '--arch', '75,90']
  subdir('harness')
  subdir('programs')

  bench_dependencies += harness_parts
  bench_sources += [files('embedded_ptx.cpp', 'launch.cpp'), nvcc_object.process('launch_peers.cu'),
    custom_target('scale_add', input: 'scale_add.cu', kwargs: generated, build_by_default: false, command: generate_for_bench),
    custom_target('scale_add-c', input: 'scale_add.cu', kwargs: generated_c, build_by_default: false,
      command: [generate_c, '--nvcc', nvcc, '--arch', '75,90'])]
  if has_reference
    bench_sources += files('batches.cpp', 'cold_start.cpp')
    bench_dependencies += reference_wrappers
  endif

  cublas = cpp.find_library('cublas', dirs: toolkit_libraries, required: false)
  if cublas.found()
    bench_sources += files('kernels.cpp', 'transform.cpp')
    bench_sources += nvcc_object.process('kernels_peers.cu', extra_args: ['-I', meson.project_source_root() / 'src/include'])
    bench_dependencies += [reference_kernels, cublas,
      declare_dependency(compile_args: '-DPTXBIND_NVCC="@0@"'.format(nvcc.full_path()))]
  endif
else
  bench_sources += files('timing.cpp')
endif

executable('ptxbind-bench', bench_sources, dependencies: bench_dependencies, build_by_default: false,
  cpp_args: '-DPTXBIND_BUILD="@0@ @1@ -O@2@"'.format(cpp.get_id(), cpp.version(), get_option('optimization')))

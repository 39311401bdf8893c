# Each section adds its files and dependencies.
bench_sources = files('main.cpp')
bench_dependencies = [ptxbind_dep, driver]

# The peers are built by nvcc and use cudart.
if nvcc.found()
  nvcc_object = generator(nvcc, output: '@BASENAME@.cu.o', depfile: '@BASENAME@.cu.d',
    arguments: ['-std=c++20', '-O2', '-arch=sm_90', '-Xcompiler=-fPIC', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  bench_dependencies += cudart
endif

executable('ptxbind-bench', bench_sources, dependencies: bench_dependencies, build_by_default: false)

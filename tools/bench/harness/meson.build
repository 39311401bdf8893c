harness_kernels = custom_target('harness-data', input: 'data.cu', kwargs: generated,
  command: [generate_for_bench, '--instantiate', 'make_noise<{float,double,int,unsigned char}>',
    '--instantiate', 'add_hashes<{float,double,int,unsigned char}>'])

harness_parts = declare_dependency(include_directories: '..', dependencies: [ptxbind_dep, driver], link_with:
  static_library('harness', 'measure.cpp', 'program.cpp', 'recording.cpp', 'runner.cpp', '../timing.cpp', harness_kernels,
    include_directories: '..', dependencies: [ptxbind_dep, driver]))

# Nothing in main.cpp is timed, and CLI11 compiles slowly with optimisation.
harness = declare_dependency(dependencies: harness_parts, link_whole:
  static_library('harness-main', 'main.cpp', include_directories: '..', dependencies: [ptxbind_dep, fmt, cli11],
    override_options: ['optimization=0']))

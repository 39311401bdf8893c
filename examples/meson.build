if not nvcc.found()
  demo = executable('demo', 'demo/main.cpp', '../ptx/generated/madd2.cpp',
    include_directories: '../ptx/generated', dependencies: ptxbind_dep)
  examples = [demo]
  subdir_done()
endif

from_source = [generate, '--nvcc', nvcc]
demo = executable('demo', 'demo/main.cpp', dependencies: ptxbind_dep, sources:
  custom_target(input: '../ptx/device/madd2.cu', command: from_source, kwargs: generated))
magnet = executable('magnet', 'magnet/main.cpp', dependencies: ptxbind_dep, sources:
  custom_target(input: 'magnet/magnet.cu', command: [from_source, '--arch=75,90'], kwargs: generated))
examples = [demo, magnet]

library_kernels = custom_target(input: 'libraries/steps.cu', command: [from_source, '--arch=75'], kwargs: generated)
foreach name : ['cufft', 'cublas', 'curand']
  found = cpp.find_library(name, dirs: [toolkit_root / 'lib64', toolkit_root / 'lib'], required: false)
  if found.found()
    examples += executable(name, 'libraries' / name + '.cpp', library_kernels,
      cpp_args: '-isystem' + toolkit_root / 'include', dependencies: [ptxbind_dep, found])
  endif
endforeach

# The rest have build files of their own. Built here too, they get the project's warnings and lint.
project_flags = ['-I' + meson.current_source_dir() / 'project/include', '-DFACTOR=10']
executable('scale', 'project/main.cpp', cpp_args: project_flags, dependencies: ptxbind_dep, sources:
  custom_target(input: 'project/scale.cu', command: [from_source, '--arch=75', project_flags], kwargs: generated))
executable('from-c', 'languages/main.c', dependencies: ptxbind_dep, sources:
  custom_target(input: 'languages/axpy.cu', command: [generate_c, '--nvcc', nvcc, '--arch=75'], kwargs: generated_c))
mpi = dependency('ompi-cxx', 'mpich', required: false, include_type: 'system')
if mpi.found()
  static_library('squares', 'mpi/main.cpp', dependencies: [ptxbind_dep, mpi.partial_dependency(compile_args: true, includes: true)], sources:
    custom_target(input: 'mpi/squares.cu', command: [from_source, '--arch=75'], kwargs: generated))
endif
static_library('tutorial', 'tutorial/1_launch.cpp', 'tutorial/2_fault.cpp', 'tutorial/3_solve.cpp', 'tutorial/4_batch.cpp',
  dependencies: ptxbind_dep, override_options: ['optimization=0'], sources:
  custom_target(input: 'tutorial/heat.cu', command: [from_source, '--arch=75'], kwargs: generated)[0])

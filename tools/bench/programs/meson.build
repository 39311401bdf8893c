program_names = ['bfs', 'cg', 'fdtd', 'filter', 'flood', 'kmeans', 'lbm', 'lu', 'multigrid', 'network', 'neurons',
  'options', 'particles']
program_dependencies = [harness]
if has_reference and cufft.found()
  program_names += 'rk45'
  program_dependencies += [reference_wrappers, cufft, cudart.partial_dependency(compile_args: true)]
endif

program_sources = []
foreach name : program_names
  program_sources += [name + '_host.cpp', custom_target('program-' + name, input: name + '.cu', kwargs: generated,
    command: [generate_for_bench, name == 'rk45' ? ['--instantiate', 'weighted_sum<{3,4,5,6}>'] : []])]
endforeach
programs = executable('ptxbind-programs', program_sources, dependencies: program_dependencies)

test('programs', programs, args: ['--size', 'tiny'], depends: sim_library, timeout: 1500, env: {'PTXBIND_DRIVER': 'sim'})

dispatch_sources = needs_nvcc
dispatch_dependencies = [test_support, ptxbind_dep, driver, image, json]
dispatch_programs = []

if nvcc.found()
  wrappers = {}
  foreach name, targets : {'arch': '75,80,86,90,90a,100,100f,103a,120f', 'basics': '75,90', 'stateful': '75,80'}
    wrappers += {name: custom_target(name, input: name + '.cu', command: [generate, '--nvcc', nvcc, '--arch', targets], kwargs: generated)}
  endforeach
  dispatch_sources = [wrappers['arch'], wrappers['basics'], wrappers['stateful'], files(
    'context_test.cpp', 'driver_test.cpp', 'failure_test.cpp', 'green_context_test.cpp',
    'launch_test.cpp', 'loading_test.cpp', 'memory_test.cpp',
    'module_test.cpp', 'ordering_test.cpp', 'process_test.cpp', 'profile_test.cpp', 'selection_test.cpp')]

  # Two plug-ins whose files and kernels have the same names.
  foreach value : ['1', '2']
    plugin_kernels = generator(ptxbind_command, output: ['@BASENAME@.hpp', '@BASENAME@.cpp'],
      arguments: ['generate', '-q', '--nvcc', nvcc.full_path(), '--arch', '75', '-DVALUE=' + value, '-o', '@BUILD_DIR@', '@INPUT@'])
    dispatch_programs += shared_module('plugin' + value, 'plugin_entry.cpp', plugin_kernels.process('plugin.cu'), dependencies: ptxbind_dep)
  endforeach
  dispatch_programs += executable('lifetimes', 'lifetimes.cpp', wrappers['stateful'], include_directories: internal_includes, dependencies: [ptxbind_dep, dl, threads], kwargs: test_program)

  if cufft.found()
    test('cudart', executable('cudart-tests', 'cudart_test.cpp', wrappers['basics'],
      dependencies: [dispatch_dependencies, cudart, cufft], kwargs: test_program), kwargs: test_run)
  endif
endif

test('dispatch', executable('dispatch-tests', dispatch_sources, dependencies: dispatch_dependencies, kwargs: test_program),
  depends: dispatch_programs, kwargs: test_run)

test('reference', executable('reference-tests', has_reference ? 'reference_test.cpp' : needs_shared,
  dependencies: [dispatch_dependencies, has_reference ? reference_wrappers : []], kwargs: test_program), kwargs: test_run)

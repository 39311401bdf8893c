batch_sources = files('equivalence_test.cpp', 'placement.cpp', 'random_kernels.cpp', 'random_program.cpp',
  'operation_pairs_test.cpp', 'operations.cpp', 'field_kernels.cpp', 'field_program.cpp', 'field_sources.cpp', 'fields_test.cpp',
  'shadows_test.cpp', 'random_rounding_test.cpp')
if nvcc.found()
  batch_sources += [files('calls_test.cpp', 'errors_test.cpp', 'host_test.cpp', 'neighbour_test.cpp', 'scope_test.cpp',
    'plans_test.cpp', 'visibility_test.cpp', 'early_start_test.cpp', 'reads_test.cpp',
    'read_ahead_test.cpp', 'step_grouping_test.cpp', 'temporaries_test.cpp'),
    custom_target('steps', input: 'steps.cu', command: [generate, '--nvcc', nvcc, '--arch', '75', '-lineinfo'], kwargs: generated)]
endif
if nvcc.found()
  batch_sources += [files('idioms_test.cpp'),
    custom_target('own-idioms', input: 'own_idioms.cu', command: [generate, '--nvcc', nvcc, '--arch', '75'], kwargs: generated)]
endif
shared_idioms = meson.project_source_root() / '../shared/cases/idioms.cu'
if nvcc.found() and fs.exists(shared_idioms)
  batch_sources += custom_target('idioms', input: shared_idioms, command: [generate, '--nvcc', nvcc, '--arch', '75'], kwargs: generated)
endif
batch_sources += has_reference ? files('heun_test.cpp') : needs_shared

test('batch', executable('batch-tests', batch_sources,
  dependencies: [dispatch_dependencies, has_reference ? reference_wrappers : []], kwargs: test_program), kwargs: test_run)

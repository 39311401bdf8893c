reference_kernels = declare_dependency(sources: files('reference.cpp'), dependencies: [kernels_dep, base])

test('kernels', executable('kernels-tests',
  'binary_test.cpp', 'exchange_test.cpp', 'fields_test.cpp', 'library_test.cpp', 'mulsum_test.cpp', 'reductions_test.cpp',
  dependencies: [test_support, reference_kernels, driver], kwargs: test_program), kwargs: test_run)

foreach name, arguments : checked_in_kernels
  test('generated ' + name + ' is current', ptxbind_command, args: [arguments, '--check'])
endforeach

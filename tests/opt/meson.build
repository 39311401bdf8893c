test('opt', executable('opt-tests', 'scheduler_test.cpp', dependencies: [test_support, opt], kwargs: test_program),
  kwargs: test_run)

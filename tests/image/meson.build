test('image', executable('image-tests', 'choice_test.cpp', 'table_test.cpp',
  dependencies: [test_support, image], kwargs: test_program), kwargs: test_run)

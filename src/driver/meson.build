library_arguments = get_option('environment') ? [] : ['-DPTXBIND_IGNORE_ENVIRONMENT']

driver_library = static_library('driver', 'api.cpp', 'jit.cpp', 'library.cpp', 'lifetime.cpp',
  dependencies: [base, dl], cpp_args: library_arguments, kwargs: internal_library)
driver = declare_dependency(link_with: driver_library, dependencies: [base, dl])

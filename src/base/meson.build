base_library = static_library('base', 'exit_message.cpp', 'files.cpp', 'process.cpp', 'status.cpp', dependencies: fmt, kwargs: internal_library)
base = declare_dependency(link_with: base_library, include_directories: internal_includes, dependencies: [fmt, threads])

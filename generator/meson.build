generator_library = static_library('generator',
  'coverage.cpp', 'generate.cpp', 'inspect.cpp', 'source.cpp',
  'text/identifier.cpp', 'text/includes.cpp', 'text/literal.cpp', 'text/strings.cpp', 'text/tokens.cpp',
  'compile/assemble.cpp', 'compile/builder.cpp', 'compile/compiler.cpp', 'compile/nvcc.cpp', 'compile/nvrtc.cpp',
  'compile/stable_ptx.cpp', 'compile/toolkit.cpp', 'compile/workers.cpp', 'compile/workspace.cpp',
  'describe/dwarf.cpp', 'describe/import.cpp', 'describe/inventory.cpp', 'describe/names.cpp',
  'describe/probe.cpp', 'describe/scopes.cpp', 'describe/signatures.cpp', 'describe/type_reader.cpp',
  'describe/types.cpp',
  'emit/c.cpp', 'emit/c_types.cpp',
  'emit/cpp.cpp', 'emit/cpp_types.cpp', 'emit/host_headers.cpp', 'emit/layout.cpp', 'emit/mirrors.cpp',
  'emit/overloads.cpp', 'emit/table.cpp', 'emit/wrappers.cpp',
  'output/files.cpp', 'output/memo.cpp', 'output/stamp.cpp',
  dependencies: [image, json, dl], kwargs: internal_library)
generator = declare_dependency(link_with: generator_library, include_directories: '.', dependencies: [image, dl])

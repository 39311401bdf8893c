go_package = ''
foreach name : ['argument.go', 'bridge.h', 'call.go', 'error.go', 'layout.go', 'memory.go', 'module.go', 'profile.go', 'queue.go']
  go_package += '{"' + name + '", R"go(' + fs.read('../go/ptxbind' / name) + ')go"},\n'
endforeach
configure_file(input: 'output/go_package_files.inc.in', output: 'go_package_files.inc', configuration: {'FILES': go_package})

# Its time goes to nvcc and to the parser in `ir`, so optimising it further would only make a first build longer.
generator_options = unity
if get_option('unity_build') and get_option('optimization') in ['2', '3']
  generator_options += 'optimization=1'
endif

generator_library = static_library('generator',
  'coverage.cpp', 'flags.cpp', 'generate.cpp', 'inspect.cpp', 'interruption.cpp', 'source.cpp',
  'text/declarations.cpp', 'text/identifier.cpp', 'text/includes.cpp', 'text/literal.cpp',
  'text/strings.cpp', 'text/tokens.cpp',
  'compile/assemble.cpp', 'compile/builder.cpp', 'compile/compiler.cpp', 'compile/nvcc.cpp', 'compile/nvrtc.cpp',
  'compile/host_errors.cpp', 'compile/ptx_edits.cpp',
  'compile/stable_ptx.cpp', 'compile/toolkit.cpp', 'compile/workers.cpp', 'compile/workspace.cpp',
  'describe/dwarf.cpp', 'describe/import.cpp', 'describe/inventory.cpp', 'describe/names.cpp',
  'describe/probe.cpp', 'describe/scopes.cpp', 'describe/signatures.cpp', 'describe/type_reader.cpp',
  'describe/constant_stores.cpp', 'describe/initial_values.cpp', 'describe/packing.cpp',
  'describe/brace_lists.cpp', 'describe/questions.cpp',
  'describe/demangler.cpp', 'describe/go_functions.cpp', 'describe/prototypes.cpp', 'describe/types.cpp',
  'emit/c.cpp', 'emit/c_types.cpp', 'emit/go.cpp', 'emit/initializers.cpp',
  'emit/cpp.cpp', 'emit/cpp_types.cpp', 'emit/host_headers.cpp', 'emit/layout.cpp', 'emit/mirrors.cpp',
  'emit/overloads.cpp', 'emit/table.cpp', 'emit/wrappers.cpp',
  'output/files.cpp', 'output/go_package.cpp', 'output/memo.cpp', 'output/searches.cpp', 'output/stamp.cpp',
  dependencies: [image, json, dl], kwargs: internal_library + {'override_options': generator_options})
generator = declare_dependency(link_with: generator_library, include_directories: '.', dependencies: [image, dl])

sim_sources = files(
  'machine/access.cpp', 'machine/block.cpp', 'machine/early_start.cpp', 'machine/heap.cpp',
  'machine/memory.cpp', 'machine/processor.cpp', 'machine/program.cpp', 'machine/warp.cpp',

  'isa/atomic.cpp', 'isa/bits.cpp', 'isa/collective.cpp', 'isa/compare.cpp', 'isa/compile.cpp',
  'isa/control.cpp', 'isa/convert.cpp', 'isa/decoder.cpp', 'isa/floating.cpp', 'isa/formats.cpp',
  'isa/half.cpp', 'isa/instruction_set.cpp', 'isa/integer.cpp', 'isa/load_store.cpp', 'isa/move.cpp',
  'isa/memory_barrier.cpp', 'isa/special_registers.cpp', 'isa/symbols.cpp', 'isa/system_calls.cpp',

  'check/check.cpp', 'check/declarations.cpp', 'check/forms.cpp', 'check/names.cpp', 'check/operands.cpp',

  'driver/context_calls.cpp', 'driver/device.cpp', 'driver/driver.cpp', 'driver/entry.cpp',
  'driver/graph_calls.cpp', 'driver/launch_calls.cpp', 'driver/loader.cpp', 'driver/memory_calls.cpp',
  'driver/module_calls.cpp', 'driver/options.cpp', 'driver/scheduler.cpp', 'driver/stream_calls.cpp',
  'driver/work.cpp', 'driver/capture_calls.cpp', 'driver/graph_query_calls.cpp', 'driver/pool_calls.cpp', 'driver/program_calls.cpp',
)

sim_library = shared_library('ptxbind-sim', sim_sources,
  dependencies: [base, ir, image],
  # Each PTX operation rounds by itself, and none sets errno.
  cpp_args: ['-ffp-contract=off', '-fno-math-errno', '-fno-semantic-interposition'],
  # Its state outlives every caller, so dlclose must not unmap it.
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  override_options: unity,
  install: true)

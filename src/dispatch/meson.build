library_sources = files('allocation.cpp', 'allocation_reuse.cpp', 'allocator.cpp', 'argument_blocks.cpp',
  'background.cpp', 'batch_order.cpp', 'capture_lock.cpp', 'context.cpp', 'device.cpp', 'diagnose.cpp',
  'exposed_ranges.cpp', 'failures.cpp', 'host_wait.cpp', 'kernel_details.cpp', 'kernel_names.cpp', 'launch.cpp',
  'load_gate.cpp', 'loaded_kernel.cpp', 'memory.cpp', 'memory_kernels.cpp', 'module.cpp', 'module_state.cpp',
  'parsed_images.cpp', 'pending_read.cpp', 'pending_work.cpp', 'polled_reads.cpp', 'preload.cpp', 'profile.cpp',
  'program_memory.cpp', 'queue_state.cpp', 'queued_memory.cpp', 'read_ahead.cpp', 'read_kernel.cpp', 'scratch.cpp',
  'shadow.cpp', 'shape.cpp', 'signature.cpp', 'stream.cpp', 'stream_pool.cpp', 'stream_registry.cpp', 'stream_state.cpp',
  'temporaries.cpp', 'texture.cpp', 'time_log.cpp')

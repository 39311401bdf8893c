library_sources = files(
  'allocation.cpp', 'argument_blocks.cpp', 'background.cpp', 'context.cpp', 'context_memory.cpp', 'device.cpp',
  'diagnose.cpp', 'kernel_names.cpp', 'launch.cpp', 'loaded_kernel.cpp', 'memory.cpp', 'memory_kernels.cpp',
  'module.cpp', 'module_state.cpp', 'ordering.cpp', 'parsed_images.cpp', 'preload.cpp', 'profile.cpp',
  'queue_state.cpp', 'queued_memory.cpp', 'shape.cpp', 'signature.cpp', 'stream.cpp', 'stream_state.cpp',
  'texture.cpp', 'time_log.cpp',
)

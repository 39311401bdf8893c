library_sources += files(
  'addresses.cpp', 'batches.cpp', 'buffers.cpp', 'devices.cpp', 'launches.cpp', 'modules.cpp', 'reads.cpp', 'status.cpp',
  'streams.cpp', 'structs.cpp', 'textures.cpp',
)

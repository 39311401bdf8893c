library_sources += files('batches.cpp', 'buffers.cpp', 'devices.cpp', 'launches.cpp', 'modules.cpp', 'status.cpp', 'streams.cpp', 'structs.cpp')

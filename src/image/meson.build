image_library = static_library('image', 'choice.cpp', 'table.cpp', 'table_format.cpp', 'target.cpp',
  dependencies: [ir, json, zstd], kwargs: internal_library)
image = declare_dependency(link_with: image_library, dependencies: [ir, zstd])

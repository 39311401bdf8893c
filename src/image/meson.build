image_library = static_library('image', 'target.cpp',
  dependencies: [ir, json, zstd], kwargs: internal_library)
image = declare_dependency(link_with: image_library, dependencies: [ir, zstd])

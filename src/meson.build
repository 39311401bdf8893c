public_includes = include_directories('include')
internal_includes = include_directories('.', 'include')

# Each folder is a static library with hidden symbols; the shared libraries export only their API.
internal_library = {'gnu_symbol_visibility': 'inlineshidden', 'pic': true, 'include_directories': internal_includes}

subdir('base')
subdir('ir')
subdir('image')
subdir('sim')
subdir('driver')
subdir('dispatch')
subdir('batch')

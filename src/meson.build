public_includes = include_directories('include')
internal_includes = include_directories('.', 'include')

# Headers and templates are most of the work, so this takes less than half the time of compiling each file.
unity = get_option('unity_build') ? ['unity=on', 'unity_size=1000'] : []

# Each folder is a static library with hidden symbols; the shared libraries export only their API.
internal_library = {'gnu_symbol_visibility': 'inlineshidden', 'pic': true, 'include_directories': internal_includes,
  'override_options': unity}

subdir('base')
subdir('ir')
subdir('image')
subdir('sim')
subdir('driver')
subdir('dispatch')
subdir('opt')
subdir('batch')
subdir('capi')

if nvcc.found() and fs.exists(toolkit_root / 'include/nvtx3/nvToolsExt.h')
  library_arguments += ['-DPTXBIND_WITH_NVTX', '-isystem', toolkit_root / 'include']
elif cpp.has_header('nvtx3/nvToolsExt.h')
  library_arguments += '-DPTXBIND_WITH_NVTX'
endif

has_shared = get_option('default_library') != 'static'
has_static = get_option('default_library') != 'shared'
embedded_fmt = has_static ? static_library('embedded-fmt', 'base/embedded_fmt.cpp', dependencies: fmt, kwargs: internal_library) : []

# nodelete: a plug-in may be closed, but the library's threads and exit hooks must stay.
ptxbind_library = library('ptxbind', library_sources,
  soversion: abi_version,
  dependencies: [driver, image, json, opt],
  link_whole: embedded_fmt,
  cpp_args: library_arguments,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions'],
  link_depends: 'exports.map',
  install: true,
  kwargs: internal_library)

ptxbind_dep = declare_dependency(link_with: ptxbind_library, include_directories: public_includes,
  variables: {'bindir': meson.project_build_root() / 'tools/command'})
meson.override_dependency('ptxbind', ptxbind_dep)

install_subdir('include/ptxbind', install_dir: get_option('includedir'))

# With these, a program in any language needs only glibc at run time.
static_link_arguments = ['-l:libzstd.a', '-l:libstdc++.a', '-static-libstdc++', '-static-libgcc', '-lm', '-ldl', '-pthread']
static_libraries = ['${libdir}/libptxbind.a', static_link_arguments]
packages = {'ptxbind': has_shared ? ['-L${libdir}', '-lptxbind', '-Wl,-rpath,${libdir}'] : static_libraries}
if has_static
  packages += {'ptxbind-static': static_libraries}
endif
foreach name, libraries : packages
  import('pkgconfig').generate(name: name, description: 'Ships and launches CUDA kernels from plain C++',
    libraries: libraries,
    libraries_private: static_link_arguments,
    variables: {'generator': '${bindir}/ptxbind'})
endforeach

# For FetchContent, with SOURCE_SUBDIR tools/cmake: Meson builds ptxbind into the project's build folder.
cmake_minimum_required(VERSION 3.20)

set(PTXBIND_MESON_OPTIONS "-Dtoolkit=disabled" CACHE STRING "Options for ptxbind's Meson build, as a list")
find_program(PTXBIND_MESON meson REQUIRED)
set(build "${CMAKE_CURRENT_BINARY_DIR}/meson")
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/install")

if(CMAKE_CXX_COMPILER)
  set(compiler "CXX='${CMAKE_CXX_COMPILER}'")
endif()
if(EXISTS "${build}/build.ninja")
  set(again --reconfigure)
endif()
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}" -E env ${compiler}
  "${PTXBIND_MESON}" setup ${again} "${build}" "${CMAKE_CURRENT_SOURCE_DIR}/../.." "--prefix=${prefix}" -Dtests=false
  ${PTXBIND_MESON_OPTIONS})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}" -E env --unset=DESTDIR
  "${PTXBIND_MESON}" install -C "${build}" --quiet --only-changed)

include("${prefix}/lib/cmake/ptxbind/ptxbind-config.cmake")

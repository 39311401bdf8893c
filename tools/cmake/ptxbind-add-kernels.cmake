cmake_policy(VERSION 3.20...3.25)

# ptxbind_add_kernels(<target> SOURCES <file>... [STATIC] [LANGUAGE c++|c] [ARCH <target>...] [OPTIONS <word>...])
#
# Generates wrappers with the target's include directories and definitions, compiles them into it and links
# it to ptxbind. OPTIONS go to `ptxbind generate`.
function(ptxbind_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "LANGUAGE" "SOURCES;ARCH;OPTIONS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: ptxbind_add_kernels(<target> SOURCES <file>... [STATIC] [LANGUAGE c++|c] "
                        "[ARCH <target>...] [OPTIONS <word>...])")
  endif()
  if(arg_STATIC AND NOT TARGET ptxbind::static)
    message(FATAL_ERROR "STATIC needs a ptxbind that was built with -Ddefault_library=both or static")
  endif()

  set(extensions .hpp .cpp)
  if(arg_LANGUAGE STREQUAL "c")
    set(extensions .h .c)
  endif()
  list(TRANSFORM arg_LANGUAGE PREPEND --lang=)
  list(TRANSFORM arg_ARCH PREPEND --arch=)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/ptxbind/${target}")
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  file(MAKE_DIRECTORY "${folder}")

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY stem)
    list(TRANSFORM extensions PREPEND "${folder}/${stem}" OUTPUT_VARIABLE outputs)
    add_custom_command(OUTPUT ${outputs}
      COMMAND ptxbind::command generate --quiet -o "${folder}" --depfile "${folder}/${stem}.d" "${source}"
        "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
        ${arg_LANGUAGE} ${arg_ARCH} ${arg_OPTIONS}
      DEPENDS "${source}" ptxbind::command
      DEPFILE "${folder}/${stem}.d"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${outputs})
  endforeach()

  # Set as properties, which suit both signatures of target_link_libraries that the project may use.
  set(library "ptxbind::$<IF:$<BOOL:${arg_STATIC}>,static,ptxbind>")
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${library}")
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${library}")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
endfunction()

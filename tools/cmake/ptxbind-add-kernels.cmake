cmake_policy(VERSION 3.20...3.25)

# Adds a library of one empty file that is compiled as the target's sources are, but by ptxbind-record-flags.sh.
# A custom command cannot ask CMake for that command line: it has no language, and some flags are no property.
function(_ptxbind_add_flag_recorder recorder target language source)
  file(CONFIGURE OUTPUT "${source}" CONTENT "")
  add_library(${recorder} OBJECT EXCLUDE_FROM_ALL "${source}")
  foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${recorder} PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
  endforeach()
  set_property(SOURCE "${source}" PROPERTY COMPILE_FLAGS "$<TARGET_PROPERTY:${target},COMPILE_FLAGS>")
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(SHARED|MODULE)_LIBRARY$")
    set(symbol "$<TARGET_PROPERTY:${target},DEFINE_SYMBOL>")
    target_compile_definitions(${recorder} PRIVATE
      "$<IF:$<BOOL:${symbol}>,${symbol},$<MAKE_C_IDENTIFIER:${target}_EXPORTS>>")
  endif()
  set_target_properties(${recorder} PROPERTIES
    ${language}_COMPILER_LAUNCHER "bash;${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ptxbind-record-flags.sh"
    LINK_LIBRARIES "" EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF CXX_SCAN_FOR_MODULES OFF AUTOMOC OFF AUTOUIC OFF
    ${language}_CLANG_TIDY "" ${language}_CPPCHECK "" ${language}_CPPLINT "" ${language}_INCLUDE_WHAT_YOU_USE "")
endfunction()

# ptxbind_add_kernels(<target> SOURCES <file>... [STATIC] [LANGUAGE c++|c] [ARCH <target>...] [OPTIONS <word>...])
#
# Generates wrappers with the definitions and include paths that the target's sources get, compiles them into
# it and links it to ptxbind. OPTIONS go to `ptxbind generate`.
function(ptxbind_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "LANGUAGE" "SOURCES;ARCH;OPTIONS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: ptxbind_add_kernels(<target> SOURCES <file>... [STATIC] [LANGUAGE c++|c] "
                        "[ARCH <target>...] [OPTIONS <word>...])")
  endif()
  if(arg_STATIC AND NOT TARGET ptxbind::static)
    message(FATAL_ERROR "STATIC needs a ptxbind that was built with -Ddefault_library=both or static")
  endif()

  set(language CXX)
  set(extensions .hpp .cpp)
  if(arg_LANGUAGE STREQUAL "c")
    set(language C)
    set(extensions .h .c)
  endif()
  list(TRANSFORM arg_LANGUAGE PREPEND --lang=)
  list(TRANSFORM arg_ARCH PREPEND --arch=)
  if(NOT "--" IN_LIST arg_OPTIONS)
    list(APPEND arg_OPTIONS --)
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/ptxbind/${target}")
  set(recorder ${target}-ptxbind-${language}-flags)
  if(NOT TARGET ${recorder})
    list(GET extensions 1 extension)
    _ptxbind_add_flag_recorder(${recorder} ${target} ${language} "${folder}/flags/empty${extension}")
  endif()
  get_property(has_several_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_several_configurations)
    string(APPEND folder "/$<CONFIG>")
  endif()

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY stem)
    list(TRANSFORM extensions PREPEND "${folder}/${stem}" OUTPUT_VARIABLE outputs)
    string(TOLOWER "${source}" lower_case)
    if(lower_case MATCHES "\\.(ptx|go)$")
      set(generate ptxbind::command generate)
    else()
      set(generate bash "$<TARGET_OBJECTS:${recorder}>" "$<TARGET_FILE:ptxbind::command>")
    endif()
    add_custom_command(OUTPUT ${outputs}
      COMMAND ${generate} --quiet -o "${folder}" --depfile "${folder}/${stem}.d" "${source}"
        ${arg_LANGUAGE} ${arg_ARCH} ${arg_OPTIONS}
      DEPENDS "${source}" ptxbind::command ${recorder} "$<TARGET_OBJECTS:${recorder}>"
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

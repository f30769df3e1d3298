# ectype_folder(NAME USES folder... PACKAGES pkg-config-name... LIBRARIES name...)
#
# Makes the current folder the library ectype_NAME. Its include path holds links to itself and to the
# folders that it USES, and no others, so an #include against the layering does not compile.
function(ectype_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PACKAGES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(ectype_${name} STATIC ${sources})

  set(include_dir ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_dir}/${name} SYMBOLIC)
  target_include_directories(ectype_${name} PUBLIC ${include_dir})

  list(TRANSFORM arg_USES PREPEND ectype_)
  target_link_libraries(ectype_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
  foreach(package ${arg_PACKAGES})
    pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${package})
    target_link_libraries(ectype_${name} PUBLIC PkgConfig::${package})
  endforeach()
endfunction()

# ectype_protobuf(TARGET file.proto)
#
# Compiles a .proto file of the current folder into the library TARGET. The header of FOLDER/NAME.proto is
# "FOLDER/NAME.pb-c.h". The target protobuf_sources generates all such code, for tools that only read it.
find_program(PROTOC_C protoc-c REQUIRED)
add_custom_target(protobuf_sources)

function(ectype_protobuf target file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
  cmake_path(REMOVE_EXTENSION relative OUTPUT_VARIABLE stem)
  set(folder ${PROJECT_BINARY_DIR}/generated/${target})
  set(outputs ${folder}/${stem}.pb-c.c ${folder}/${stem}.pb-c.h)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${outputs} DEPENDS ${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM
                     COMMAND ${PROTOC_C} --c_out=${folder} ${relative})

  string(MAKE_C_IDENTIFIER protobuf_${stem} generator)
  add_custom_target(${generator} DEPENDS ${outputs})
  add_dependencies(protobuf_sources ${generator})
  add_dependencies(${target} ${generator})
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} SYSTEM PUBLIC ${folder})

  # libpg_query exports an older protobuf-c of its own. Whichever is linked first serves both, and link options
  # come before libraries.
  target_link_options(${target} PUBLIC -Wl,--push-state,--no-as-needed,-lprotobuf-c,--pop-state)
endfunction()

# NAME_fuzzer.c is one libFuzzer program. scripts/fuzz builds and runs them.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.c)
add_custom_target(fuzzers)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ectype_client -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()

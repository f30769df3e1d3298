cmake_minimum_required(VERSION 3.25)
project(ectype VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions stay on in every build.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g")

set(ECTYPE_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(ECTYPE_TESTS "Build the unit tests" OFF)
option(ECTYPE_FUZZ "Build the fuzzers; needs Clang, and fuzzer-no-link among the sanitizers" OFF)

add_compile_definitions(_GNU_SOURCE ECTYPE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    -Wno-missing-field-initializers -Wno-format-truncation)
if(ECTYPE_SANITIZE)
  add_compile_options(-fsanitize=${ECTYPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ECTYPE_SANITIZE})
endif()

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/folder.cmake)
include(cmake/protobuf.cmake)

foreach(folder base types storage cluster ingest clone sql server client)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

add_subdirectory(packaging)

if(ECTYPE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(bench)
endif()
if(ECTYPE_TESTS OR ECTYPE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

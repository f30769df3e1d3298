ectype_folder(client USES base types storage ingest clone sql server PACKAGES yaml-0.1 libcurl libpq libutf8proc)

add_executable(ectype main.c)
target_link_libraries(ectype PRIVATE ectype_client)
# It is declared in every build, so that clang-tidy knows how it is compiled.
add_library(tsan_threads OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/tsan_threads.c)
if(ECTYPE_SANITIZE STREQUAL "thread")
  target_link_libraries(ectype PRIVATE tsan_threads)
endif()

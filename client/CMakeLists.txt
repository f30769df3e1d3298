ectype_folder(client USES base types storage ingest clone sql server PACKAGES yaml-0.1 libcurl libpq libutf8proc)

add_executable(ectype main.c)
target_link_libraries(ectype PRIVATE ectype_client)
if(ECTYPE_SANITIZE STREQUAL "thread")
  target_sources(ectype PRIVATE ${PROJECT_SOURCE_DIR}/tests/tsan_threads.c)
endif()

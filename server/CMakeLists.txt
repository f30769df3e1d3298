ectype_folder(server USES base types storage cluster ingest sql PACKAGES libuv libcurl openssl libidn LIBRARIES http_parser)
ectype_protobuf(ectype_server peer/handshake.proto)

# Link-time optimisation does not see symbols that assembly defines.
file(GLOB console_files CONFIGURE_DEPENDS http/console/*)
set_source_files_properties(http/console.c PROPERTIES
  OBJECT_DEPENDS "${console_files}"
  COMPILE_OPTIONS -fno-lto
  COMPILE_DEFINITIONS CONSOLE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/http/console")

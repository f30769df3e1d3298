ectype_folder(clone USES base types ingest PACKAGES libpq libmariadb hiredis expat libcrypto yaml-0.1 LIBRARIES sybdb)

# Link-time optimisation does not see symbols that assembly defines.
set_source_files_properties(hudi/script.c PROPERTIES
  OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/hudi/load.scala
  COMPILE_OPTIONS -fno-lto
  COMPILE_DEFINITIONS HUDI_SCRIPT_FILE="${CMAKE_CURRENT_SOURCE_DIR}/hudi/load.scala")

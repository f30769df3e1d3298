ectype_folder(clone USES base types ingest PACKAGES libpq libmariadb hiredis expat libcrypto yaml-0.1 LIBRARIES sybdb)

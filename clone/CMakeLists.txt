ectype_folder(clone USES base types ingest PACKAGES libpq libmariadb hiredis LIBRARIES sybdb)

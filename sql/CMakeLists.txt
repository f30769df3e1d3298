ectype_folder(sql USES storage PACKAGES sqlite3 LIBRARIES pg_query)

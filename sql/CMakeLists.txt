ectype_folder(sql USES storage PACKAGES sqlite3 libcrypto libpcre2-8 LIBRARIES pg_query)

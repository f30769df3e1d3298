ectype_folder(server USES base types storage ingest sql PACKAGES libuv LIBRARIES http_parser)

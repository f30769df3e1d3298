ectype_folder(server USES base types storage cluster ingest sql PACKAGES libuv libcurl LIBRARIES http_parser)
ectype_protobuf(ectype_server peer/handshake.proto)

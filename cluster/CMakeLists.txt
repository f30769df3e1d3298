ectype_folder(cluster USES storage)
ectype_protobuf(ectype_cluster messages.proto)

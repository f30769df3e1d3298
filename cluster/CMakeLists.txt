ectype_folder(cluster USES storage)

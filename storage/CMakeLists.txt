ectype_folder(storage USES base types)

ectype_folder(types USES base PACKAGES gmp libutf8proc)

ectype_folder(types USES base PACKAGES mpfr gmp libutf8proc)

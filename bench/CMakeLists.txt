# bench/run compiles these by itself. They are named here so that clang-tidy knows their flags.
add_library(bench_native OBJECT EXCLUDE_FROM_ALL native/limit.c native/load.c native/replies.c)

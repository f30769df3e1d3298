ectype_folder(base PACKAGES libxxhash LIBRARIES Threads::Threads m)

# The sanitizers bring their own allocator.
if(NOT ECTYPE_SANITIZE)
  target_link_libraries(ectype_base PUBLIC jemalloc)
  target_compile_definitions(ectype_base PUBLIC ECTYPE_JEMALLOC)
endif()

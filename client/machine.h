/* client/machine.h: what this process may use of its machine. */
#pragma once

#include <stddef.h>

size_t machine_core_count(void);
/* The physical memory, or the lowest limit on this process's control group and those above it. */
size_t machine_memory_bytes(void);

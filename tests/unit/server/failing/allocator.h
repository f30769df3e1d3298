/* Makes one allocation fail, on whichever thread asks for it. The program's own calls to the C library count,
 * as does every allocation from an arena, and SQLite's. The linker puts this in between. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Before SQLite is used. */
void allocator_begin(void);

/* So many succeed, and the next fails. */
void allocator_fail_after(size_t count);
/* Nothing fails from now on. Returns whether one has. */
bool allocator_relent(void);

/* Threads that take turns on one real thread, so that a seed decides how they interleave. */
#pragma once

#include <stdbool.h>

struct fiber;

/* It does not run until it is resumed. */
struct fiber *fiber_create(void (*run)(void *argument), void *argument);
/* Once it has ended. */
void fiber_destroy(struct fiber *fiber);

/* From outside any fiber. Returns false once `run` has returned. */
bool fiber_resume(struct fiber *fiber);
void fiber_yield(void);

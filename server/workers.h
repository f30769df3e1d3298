/* server/workers.h: threads for work that a loop cannot afford. A task that finds them all busy gets a new
 * one, up to a limit, so the kernel shares the cores among long tasks and a shorter one does not queue behind
 * them. */
#pragma once

#include "base/error.h"
#include "server/task.h"

struct workers;

/* `name` is borrowed. Threads that give way get a core only when the loops and ingest leave one, or nearly.
 */
struct workers *workers_create(const char *name, size_t max_threads, bool give_way, struct error *err);
/* Waits for the tasks that were submitted. Accepts NULL. */
void workers_destroy(struct workers *workers);

/* From any thread. */
void workers_submit(struct workers *workers, struct task *task);

/* client/clone/terminal.h: what the verbs that clone share: URLs on the command line, signals and progress.
 */
#pragma once

#include "clone/copy.h"

/* `role` is for messages. */
int terminal_read_url(const char *url, const char *role, struct arena *arena, struct location *location,
                      struct error *err);
/* From `ps`. `argv` ends with NULL. */
void terminal_hide_passwords(char **argv);

/* The flag is set by the first SIGINT or SIGTERM. A second one ends the program. */
const atomic_bool *terminal_catch_signals(void);

/* As many as there are cores, within bounds. */
size_t terminal_default_workers(void);

/* Zeroed, it is ready. */
struct progress_display {
    size_t line_count; /* that are on the screen */
    int64_t due_us;
};

/* For struct copy, with a display as its context. It draws bars on a terminal, and otherwise logs a line now
 * and then. */
void progress_show(const struct copy *copy, void *context);

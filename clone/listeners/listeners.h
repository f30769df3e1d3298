/* clone/listeners/listeners.h: tells other systems what a job does to each table. One thread at a time. */
#pragma once

#include "clone/job_setting.h"
#include "clone/listeners/event.h"

struct listeners;

/* Whether a key at the top of a job file ends in "-event-listener". */
bool listeners_own_key(const char *key);

/* Checks the blocks, which must outlive the result, and touches nothing outside the process. There may be
 * none. An error's context is "line N of the job file". An unknown key is an error, or if `lenient` a
 * warning. */
struct listeners *listeners_open(const struct job_setting *blocks, size_t count, bool lenient,
                                 struct error *err);
/* Returns when each listener has the event, has failed or has run out of time. Failures are only logged. */
void listeners_announce(struct listeners *listeners, const struct event *event);
/* It may be NULL. */
void listeners_close(struct listeners *listeners);

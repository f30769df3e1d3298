/* clone/job/announce.h: tells Redis and the listeners about a job, whose tables succeed or fail together. */
#pragma once

#include "clone/job/job.h"

/* Returns an event for each table, in the job's arena; or NULL. */
struct event *job_announce_start(struct job *job, struct listeners *listeners, struct error *err);
/* `cause` is NULL after a success. `copy` has no loads if the job copied nothing. */
void job_announce_end(const struct job *job, struct listeners *listeners, struct event *events,
                      const struct copy *copy, const struct error *cause);

/* Sets the key in Redis, or else logs the message. */
void job_send_message(const struct job *job, enum job_outcome outcome, int64_t duration_us,
                      const struct error *err);

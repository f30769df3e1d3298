/* clone/replicate/job.h: the job files of `ectype replicate` and `ectype housekeep`, and running them. */
#pragma once

#include "clone/copy.h"
#include "clone/listeners/listeners.h"
#include "clone/replicate/copiers.h"

struct job_catalog {
    const char *name; /* or NULL */
    struct location location;
    size_t line;
};

/* Zeroed, it is ready to be read into. */
struct replicate_job {
    struct job_catalog source, replica;
    enum copier copier; /* COPIER_COUNT unless one is named */
    int64_t expiry_us;
    struct replication *tables;
    size_t table_count;
    struct listeners *listeners;
    struct arena arena;
};

/* Checks all that can be checked without touching anything. An error names the line. */
int replicate_job_read(struct slice text, struct replicate_job *job, struct error *err);
void replicate_job_free(struct replicate_job *job);

/* One table's failure does not stop the others. */
struct job_reporter {
    void (*done)(const struct replication *table, const char *summary);
    void (*failed)(const struct replication *table, const struct error *cause);
};

/* Both return how many tables have failed. `pattern` gives the workers, the progress and the stop. */
size_t replicate_job_run(const struct replicate_job *job, const struct copy *pattern, bool dry_run,
                         const struct job_reporter *reporter);
size_t replicate_job_housekeep(const struct replicate_job *job, bool dry_run,
                               const struct job_reporter *reporter);

/* clone/job/job.h: job files in the format of TableCloneManage. */
#pragma once

#include "clone/copy.h"
#include "clone/hudi/hudi.h"
#include "clone/listeners/listeners.h"

enum { JOB_MAX_FILE_BYTES = 16 << 20 };

enum job_outcome { JOB_DONE, JOB_REFUSED /* for what the file says; nothing was touched */, JOB_FAILED };

/* `pattern` gives the workers, the flag that stops them, and the report. */
enum job_outcome job_run_file(const char *path, const struct copy *pattern, bool dry_run, struct error *err);

/* The rest is for this folder. What the file leaves out has its default. */
struct job {
    struct arena arena;
    struct location source, target, files; /* the scheme is NULL if the job does not need that side */
    const char *source_kind, *target_kind; /* as the file's format spells them */
    const char **source_names, **target_names;
    struct clone_table *custom_tables; /* or NULL */
    size_t table_count;
    bool creates_tables, creates_keys, saves_source_sql, saves_target_sql, exports, loads, deletes_files,
        debug;
    const char *file_name;      /* or NULL */
    struct hudi_settings *hudi; /* NULL unless that is the target */

    struct job_setting *listener_blocks;
    size_t listener_count;

    bool sends_message;
    struct location redis; /* its path is the key; without a host, the message is logged */
    int64_t expiry_s;
};

/* Even after a failure, `job` says where to send the message if the file did. The caller frees the arena. */
int job_read(const char *path, struct job *job, struct error *err);

static inline const char *job_source_name(const struct job *job, size_t at)
{
    return job->source_names ? job->source_names[at] : job->custom_tables[at].name;
}

#include "clone/job/announce.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "base/log.h"
#include "clone/redis.h"

#include <inttypes.h>

enum { REDIS_TIMEOUT_MS = 5000, CODE_DONE = 200, CODE_REFUSED = 400, CODE_FAILED = 500 };

static const char *target_name(const struct job *job, size_t at)
{
    return job->target_names && job->loads ? job->target_names[at] : job_source_name(job, at);
}

static int describe_table(struct job *job, size_t at, struct event *event, struct error *err)
{
    bool is_to_hudi = job->hudi && job->loads;
    const char *source_database = job->source.path ? job->source.path : "custom";
    int64_t now_us = clock_wall_us();
    *event = (struct event){EVENT_START,
                            event_id_make(is_to_hudi && job->hudi->partition_key, now_us),
                            now_us,
                            .source_database = source_database,
                            .source_table = job_source_name(job, at),
                            .replica_database = !job->loads        ? source_database
                                                : job->target.path ? job->target.path
                                                                   : "ectype",
                            .replica_table = target_name(job, at),
                            .replica = job->loads ? &job->target : &job->files};
    if (!is_to_hudi)
        return 0;
    event->replica = NULL;
    event->replica_location = hudi_table_path(job->hudi, event->replica_table, &job->arena, err);
    return event->replica_location ? 0 : -1;
}

struct event *job_announce_start(struct job *job, struct listeners *listeners, struct error *err)
{
    struct event *events = arena_array(&job->arena, job->table_count, sizeof *events);
    int status = events ? 0 : error_no_memory(err);
    for (size_t i = 0; status == 0 && i < job->table_count; i++)
        status = describe_table(job, i, &events[i], err);
    for (size_t i = 0; status == 0 && i < job->table_count; i++)
        listeners_announce(listeners, &events[i]);
    return status == 0 ? events : NULL;
}

/* A table that is named twice is exported by one load. */
static size_t find_load(const struct job *job, const struct copy *copy, size_t at)
{
    for (size_t i = 0; !job->loads && i < copy->load_count; i++)
        if (table_is_named(copy->loads[i].table, job_source_name(job, at)))
            return i;
    return at;
}

void job_announce_end(const struct job *job, struct listeners *listeners, struct event *events,
                      const struct copy *copy, const struct error *cause)
{
    int64_t now_us = clock_wall_us();
    for (size_t i = 0; i < job->table_count; i++) {
        struct event *event = &events[i];
        size_t load = cause ? SIZE_MAX : find_load(job, copy, i);
        event->type = cause ? EVENT_FAILURE : EVENT_SUCCESS;
        event->end_us = now_us;
        event->cause = cause;
        if ((event->has_data = load < copy->load_count))
            event->byte_count = copy->progress[load].bytes;
        if (event->has_data && job->hudi && job->loads)
            hudi_report_partitions(&copy->loads[load], event);
        listeners_announce(listeners, event);
    }
}

static void write_message(const struct job *job, enum job_outcome outcome, int64_t duration_us,
                          const struct error *err, struct buffer *out)
{
    size_t count = outcome == JOB_REFUSED ? 1 : job->table_count;
    char cause[sizeof err->context + sizeof err->message + 2] = "SUCCESS!";
    if (outcome != JOB_DONE)
        snprintf(cause, sizeof cause, "%s%s%s", err->context, err->context[0] ? ": " : "", err->message);
    buffer_append(out, "[", count > 1);
    for (size_t i = 0; i < count; i++) {
        json_append_number(out, i ? ",{\"code\":" : "{\"code\":",
                           outcome == JOB_DONE      ? CODE_DONE
                           : outcome == JOB_REFUSED ? CODE_REFUSED
                                                    : CODE_FAILED);
        json_append_text(out, ",\"message\":", cause);
        json_append_number(out, ",\"totalTime\":", (uint64_t)duration_us / 1000);
        if (outcome != JOB_REFUSED)
            json_append_text(out, ",\"table\":", target_name(job, i));
        buffer_append_byte(out, '}');
    }
    buffer_append(out, "]", count > 1);
}

static bool send_to_redis(const struct job *job, const char *message)
{
    char expiry[24];
    struct error err;
    snprintf(expiry, sizeof expiry, "%" PRId64, job->expiry_s);
    const char *const words[] = {"SET", job->redis.path, message, "EX", expiry, NULL};
    if (redis_run(&job->redis, words, REDIS_TIMEOUT_MS, &err) == 0)
        return true;
    log_line(LOG_ERROR, "Redis did not take the job's message: %s", err.message);
    return false;
}

void job_send_message(const struct job *job, enum job_outcome outcome, int64_t duration_us,
                      const struct error *err)
{
    struct buffer message = {0};
    write_message(job, outcome, duration_us, err, &message);
    if (!job->redis.host || !send_to_redis(job, buffer_string(&message)))
        log_line(LOG_INFO, "%s", buffer_string(&message));
    buffer_free(&message);
}

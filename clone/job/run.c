/* Runs a job. With both halves, rows stream from the source to the target, and no file is written. */
#include "clone/job/job.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "clone/job/announce.h"

#include <unistd.h>

struct running {
    struct job job;
    struct endpoint *source, *target, *files;
    struct clone_table *tables; /* as the source has them */
    const char **file_names;
    struct copy copy;
    bool has_begun; /* to copy */
    struct listeners *listeners;
};

static int choose_table(struct running *r, size_t at, const struct clone_tables *described, struct error *err)
{
    const struct job *job = &r->job;
    const char *name = job_source_name(job, at);
    const struct clone_table *found = r->source ? tables_find(described, name, err) : NULL;
    if (r->source && !found) {
        error_context(err, "\"%s\"", job->source_names ? "sourceTableNames" : "customTables");
        return -1;
    }
    struct clone_table *table = &r->tables[at];
    *table = job->custom_tables ? job->custom_tables[at] : found ? *found : (struct clone_table){0};
    table->schema = found ? found->schema : NULL;
    table->name = found ? found->name : name;
    for (size_t i = 0; found && i < table->column_count; i++)
        if (table_find_column(found, table->columns[i].name) < 0)
            return error_set(err, "42703", NULL,
                             "\"customTables\" gives table \"%s\" a column \"%s\" that the source's lacks",
                             name, table->columns[i].name);
    if (!job->creates_keys)
        table->key = (struct clone_index){0};
    struct buffer text = {0};
    buffer_printf(&text, "Export_from_%s_%s.csv", job->source_kind, name);
    r->file_names[at] = buffer_keep(&text, &r->job.arena, err);
    if (r->file_names[at] && job->file_name)
        r->file_names[at] = job->file_name;
    return r->file_names[at] ? 0 : -1;
}

static int open_endpoints(struct running *r, struct error *err)
{
    struct job *job = &r->job;
    if ((job->exports != job->loads && !(r->files = endpoint_open(&job->files, err))) ||
        (job->source.scheme && !(r->source = endpoint_open(&job->source, err))))
        return -1;
    if (!job->target.scheme)
        return 0;
    r->target = job->hudi ? hudi_open(&job->target, job->hudi, r->copy.stopping, err)
                          : endpoint_open(&job->target, err);
    return r->target ? 0 : -1;
}

static int choose_tables(struct running *r, struct error *err)
{
    struct job *job = &r->job;
    struct clone_tables described = {0};
    if (!(r->tables = arena_array(&job->arena, 2 * job->table_count, sizeof *r->tables)) ||
        !(r->file_names = arena_array(&job->arena, job->table_count, sizeof *r->file_names)))
        return error_no_memory(err);
    if (r->source && r->source->methods->describe(r->source, &described, err) != 0)
        return -1;
    for (size_t i = 0; i < job->table_count; i++)
        if (choose_table(r, i, &described, err) != 0)
            return -1;
    return 0;
}

/* A source table that is named twice goes to its file once. */
static int plan(struct running *r, struct copy *copy, struct endpoint *from, struct endpoint *to,
                struct error *err)
{
    const struct job *job = &r->job;
    copy->source = from;
    copy->target = to;
    copy->load_count = 0;
    if (!(copy->loads = arena_array(&r->job.arena, job->table_count, sizeof *copy->loads)))
        return error_no_memory(err);
    for (size_t i = 0; i < job->table_count; i++) {
        struct clone_table *table = &r->tables[i];
        size_t first = 0;
        while (strcmp(r->file_names[first], r->file_names[i]) != 0)
            first++;
        if (from && from == r->files) {
            table += job->table_count;
            *table = r->tables[i];
            table->schema = NULL;
            table->name = r->file_names[i];
        }
        if (to != r->files)
            copy->loads[copy->load_count++] = (struct table_load){
                table, to->location.schema, job->target_names ? job->target_names[i] : table->name,
                !job->creates_tables};
        else if (first == i)
            copy->loads[copy->load_count++] = (struct table_load){table, NULL, r->file_names[i]};
    }
    return copy_plan(copy, err);
}

static int save_text(const struct job *job, const char *side, const char *kind, const char *table,
                     const char *text, struct error *err)
{
    char name[NAME_MAX + 1];
    struct path path;
    snprintf(name, sizeof name, "%s_%s_%s.sql", side, kind, table);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    if (folder_make(job->files.path, err) != 0 || path_join(&path, job->files.path, name, err) != 0)
        return -1;
    FILE *file = fopen(path.text, "we");
    bool written = file && fprintf(file, "%s;\n", text) > 0;
    return file && fclose(file) == 0 && written ? 0 : file_error("write", path.text, err);
}

/* Each is what a clone into that kind of database would make. */
static int save_definitions(struct running *r, struct endpoint *endpoint, struct error *err)
{
    const struct job *job = &r->job;
    bool is_source = endpoint == r->source;
    for (size_t i = 0; i < job->table_count; i++) {
        const struct clone_table *table = &r->tables[i];
        struct table_load load = {table, is_source ? table->schema : endpoint->location.schema,
                                  is_source || !job->target_names ? table->name : job->target_names[i],
                                  .only_defines = true};
        if (endpoint->methods->plan(endpoint, &load, err) != 0 ||
            (load.definition &&
             save_text(job, is_source ? "Source" : "Clone", is_source ? job->source_kind : job->target_kind,
                       load.name, load.definition, err) != 0))
            return -1;
    }
    return 0;
}

static int execute(struct running *r, bool dry_run, struct error *err)
{
    const struct job *job = &r->job;
    if (!dry_run && ((job->saves_source_sql && r->source && save_definitions(r, r->source, err) != 0) ||
                     (job->saves_target_sql && r->target && save_definitions(r, r->target, err) != 0)))
        return -1;
    if (!job->exports && !job->loads)
        return 0;
    if (!job->exports && r->source)
        r->source->methods->release(r->source);
    if (plan(r, &r->copy, job->exports ? r->source : r->files, job->loads ? r->target : r->files, err) != 0)
        return -1;
    if (dry_run) {
        copy_print_plan(&r->copy, stdout);
        return 0;
    }
    r->has_begun = true;
    if (copy_run(&r->copy, err) != 0)
        return -1;
    struct path path;
    for (size_t i = 0; job->deletes_files && !job->exports && i < job->table_count; i++)
        if (path_join(&path, job->files.path, r->file_names[i], err) == 0)
            unlink(path.text);
    return 0;
}

/* A name or a key that is not there is the job file's fault. */
static bool is_wrong_name(const struct error *err)
{
    return strncmp(err->sqlstate, "42", 2) == 0 && !error_is(err, "42501");
}

static enum job_outcome copy_tables(struct running *r, bool dry_run, struct error *err)
{
    if (choose_tables(r, err) != 0)
        return is_wrong_name(err) ? JOB_REFUSED : JOB_FAILED;
    if (execute(r, dry_run, err) != 0)
        return r->job.hudi && !r->has_begun && is_wrong_name(err) ? JOB_REFUSED : JOB_FAILED;
    return JOB_DONE;
}

static enum job_outcome run_job(struct running *r, bool dry_run, struct error *err)
{
    struct job *job = &r->job;
    if (job->debug)
        log_set_level(LOG_DEBUG);
    if (!(r->listeners = listeners_open(job->listener_blocks, job->listener_count, true, err)) ||
        open_endpoints(r, err) != 0)
        return JOB_REFUSED;
    if (dry_run)
        return copy_tables(r, true, err);
    struct event *events = job_announce_start(job, r->listeners, err);
    if (!events)
        return JOB_FAILED;
    enum job_outcome outcome = copy_tables(r, false, err);
    job_announce_end(job, r->listeners, events, &r->copy, outcome == JOB_DONE ? NULL : err);
    return outcome;
}

enum job_outcome job_run_file(const char *path, const struct copy *pattern, bool dry_run, struct error *err)
{
    int64_t began_us = clock_monotonic_us();
    struct running r = {.copy = *pattern};
    enum job_outcome outcome = job_read(path, &r.job, err) == 0 ? run_job(&r, dry_run, err) : JOB_REFUSED;
    if (r.job.sends_message && !dry_run)
        job_send_message(&r.job, outcome, clock_monotonic_us() - began_us, err);
    listeners_close(r.listeners);
    endpoint_close(r.target);
    endpoint_close(r.files);
    endpoint_close(r.source);
    arena_free(&r.job.arena);
    return outcome;
}

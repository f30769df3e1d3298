/* ectype clone: copies tables between two endpoints, follows a source, or runs a job file. */
#include "base/clock.h"
#include "client/clone/terminal.h"
#include "client/option_values.h"
#include "client/verb.h"
#include "clone/follow/follow.h"
#include "clone/job/job.h"

#include <inttypes.h>

enum { TABLES, JOBS, DRY_RUN, RESUME, ALLOW_LOSSY, FOLLOW, SLOT, SET_IDENTITY, OPTION_COUNT };

static const struct option_spec specs[OPTION_COUNT] = {
    [TABLES] = {"tables", "A,B", "only these tables [all]"},
    [JOBS] = {"jobs", "N", "connections that copy at once [one for each core, from 2 to 8]"},
    [DRY_RUN] = {"dry-run", NULL, "show what would be made and lost, and change nothing"},
    [RESUME] = {"resume", NULL, "keep the tables that an earlier job had finished"},
    [ALLOW_LOSSY] = {"allow-lossy", NULL, "give a node tables that it may answer otherwise than PostgreSQL"},
    [FOLLOW] = {"follow", NULL, "go on with PostgreSQL's changes, until SIGTERM or SIGINT"},
    [SLOT] = {"slot", "NAME", "the replication slot and publication [named after the target]"},
    [SET_IDENTITY] = {"set-replica-identity", NULL, "give tables without a key REPLICA IDENTITY FULL"},
};

struct request {
    struct follow_options options;
    bool resumes, follows;
    struct progress_display display;
};

static int read_request(struct options *options, struct request *request, struct error *err)
{
    const struct option_value *values = options->values;
    struct follow_options *wanted = &request->options;
    *wanted = (struct follow_options){.tables = values[TABLES].text,
                                      .slot = values[SLOT].text,
                                      .worker_count = terminal_default_workers(),
                                      .stopping = terminal_catch_signals(),
                                      .report = progress_show,
                                      .context = &request->display};
    if (option_count(&values[JOBS], CLONE_MAX_WORKERS, &wanted->worker_count, err) != 0 ||
        option_switch(&values[DRY_RUN], &wanted->dry_run, err) != 0 ||
        option_switch(&values[RESUME], &request->resumes, err) != 0 ||
        option_switch(&values[ALLOW_LOSSY], &wanted->allows_loss, err) != 0 ||
        option_switch(&values[FOLLOW], &request->follows, err) != 0 ||
        option_switch(&values[SET_IDENTITY], &wanted->sets_identity, err) != 0)
        return -1;
    if (!request->follows && (wanted->slot || wanted->sets_identity))
        return error_set(err, "22023", NULL, "--slot and --set-replica-identity need --follow");
    if (options->operand_count == 1 && !strstr(options->operands[0], "://"))
        return request->follows || request->resumes || wanted->tables
                   ? error_set(err, "22023", NULL,
                               "a job file takes only --jobs, --dry-run and --allow-lossy")
                   : 0;
    if (options->operand_count != 2)
        return error_set(err, "22023", NULL, "give a source and a target, or a job file");
    return terminal_read_url(options->operands[0], "the source", &options->arena, &wanted->source, err) == 0
               ? terminal_read_url(options->operands[1], "the target", &options->arena, &wanted->target, err)
               : -1;
}

static int follow(const struct follow_options *options)
{
    char collation[128];
    struct error err;
    if (follow_begin(options, collation, sizeof collation, &err) != 0)
        return verb_fail("clone", &err,
                         error_is(&err, "22023") || error_is(&err, "0A000") ? EXIT_USAGE : EXIT_FAILED);
    if (options->dry_run)
        puts("the source can be followed");
    else
        follow_run(options);
    return EXIT_DONE;
}

/* A file has no types. If the target has a table of its name, that table's definition is used. */
static int borrow_definitions(struct endpoint *lender, struct clone_tables *tables, struct error *err)
{
    struct clone_tables known;
    struct error missing;
    if (lender->methods->describe(lender, &known, err) != 0)
        return -1;
    for (struct clone_table *table = tables->items; table < tables->items + tables->count; table++) {
        const struct clone_table *twin = tables_find(&known, table->name, &missing);
        if (twin)
            *table = *twin;
    }
    lender->methods->release(lender);
    return 0;
}

static int copy_once(const struct request *request, struct copy *copy, struct endpoint **lender,
                     struct error *err)
{
    const struct endpoint_methods *source = copy->source->methods, *target = copy->target->methods;
    struct clone_tables tables;
    int64_t began_us = clock_monotonic_us();
    if (source->describe(copy->source, &tables, err) != 0 ||
        tables_choose(&tables, request->options.tables, &copy->source->arena, err) != 0)
        return -1;
    if (tables.count == 0)
        return error_set(err, "42P01", NULL, "the source has no tables");
    if (source->lacks_types && target->release &&
        (!(*lender = endpoint_open(&request->options.target, err)) ||
         borrow_definitions(*lender, &tables, err) != 0))
        return -1;
    if (copy_list_loads(copy, &tables, err) != 0)
        return -1;
    for (size_t i = 0; i < copy->load_count; i++)
        copy->loads[i].resumes = request->resumes;
    if (copy_plan(copy, err) != 0 || (!request->options.dry_run && copy_run(copy, err) != 0))
        return -1;
    if (request->options.dry_run) {
        copy_print_plan(copy, stdout);
        return 0;
    }
    uint64_t rows = 0;
    for (size_t i = 0; i < copy->load_count; i++)
        rows += copy->progress[i].rows;
    printf("copied %zu table%s, %" PRIu64 " row%s, in %.1f s\n", copy->load_count,
           copy->load_count == 1 ? "" : "s", rows, rows == 1 ? "" : "s",
           (double)(clock_monotonic_us() - began_us) / 1e6);
    return 0;
}

static int clone_once(const struct request *request, struct copy *copy)
{
    struct endpoint *lender = NULL;
    struct error err;
    int status = EXIT_DONE;
    if (!(copy->source = endpoint_open(&request->options.source, &err)) ||
        !(copy->target = endpoint_open(&request->options.target, &err)) ||
        copy_check(copy, request->resumes, &err) != 0)
        status = verb_fail("clone", &err, EXIT_USAGE);
    else if (copy_once(request, copy, &lender, &err) != 0)
        status = verb_fail("clone", &err, EXIT_FAILED);
    endpoint_close(copy->target);
    endpoint_close(copy->source);
    endpoint_close(lender);
    return status;
}

static int run_job(const char *path, const struct copy *pattern, bool dry_run)
{
    struct error err;
    enum job_outcome outcome = job_run_file(path, pattern, dry_run, &err);
    return outcome == JOB_DONE ? EXIT_DONE
                               : verb_fail("clone", &err, outcome == JOB_REFUSED ? EXIT_USAGE : EXIT_FAILED);
}

int clone_main(int argc, char **argv)
{
    struct option_value values[OPTION_COUNT];
    struct options options = {specs, values, OPTION_COUNT, .max_operands = 2};
    if (options_want_help(argc, argv)) {
        puts("usage: ectype clone SOURCE TARGET [OPTION...]\n       ectype clone JOB.json\n\n"
             "Copies one snapshot of a database's tables. They replace those of the same names in the "
             "target.\n");
        options_print_help(&options, stdout);
        puts("\nSources and targets: postgres://, mysql://, sqlserver://, file://FOLDER, file://FILE.csv,\n"
             "                     ectype://HOST:PORT, s3://BUCKET/PREFIX, hdfs://HOST:PORT/FOLDER\n"
             "Only targets:        kafka://BROKERS/PREFIX, log://FOLDER?prefix=PREFIX");
        return EXIT_DONE;
    }
    struct request request = {0};
    struct error err;
    int status = options_read(&options, argc, argv, &err) == 0 ? read_request(&options, &request, &err) : -1;
    const struct follow_options *wanted = &request.options;
    struct copy copy = {.worker_count = wanted->worker_count,
                        wanted->stopping,
                        wanted->report,
                        wanted->context,
                        wanted->allows_loss};
    terminal_hide_passwords(argv);
    status = status != 0                  ? verb_fail("clone", &err, EXIT_USAGE)
             : options.operand_count == 1 ? run_job(options.operands[0], &copy, wanted->dry_run)
             : request.follows            ? follow(wanted)
                                          : clone_once(&request, &copy);
    arena_free(&options.arena);
    return status;
}

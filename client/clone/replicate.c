/* ectype replicate and ectype housekeep: both run a job file. */
#include "base/files.h"
#include "client/clone/terminal.h"
#include "client/option_values.h"
#include "client/verb.h"
#include "clone/replicate/job.h"
#include "clone/replicate/yaml_tree.h"

enum { DRY_RUN, JOBS, ALLOW_LOSSY, OPTION_COUNT };

static const struct option_spec specs[OPTION_COUNT] = {
    [DRY_RUN] = {"dry-run", NULL, "show what would be done, and change nothing"},
    [JOBS] = {"jobs", "N", "connections that read a database at once [one for each core, from 2 to 8]"},
    [ALLOW_LOSSY] = {"allow-lossy", NULL, "give a node tables that it may answer otherwise than PostgreSQL"},
};

/* Names and messages may come from a store, and must not steer the terminal. */
static void print_line(FILE *out, const struct replication *table, const char *const *parts)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s.%s", table->replica_database, table->replica_table);
    for (; *parts; parts++)
        buffer_printf(&line, "%s%s", **parts ? ": " : "", *parts);
    for (size_t i = 0; i < line.size; i++)
        line.data[i] = line.data[i] < ' ' ? '?' : line.data[i];
    fprintf(out, "%s\n", buffer_string(&line));
    fflush(out);
    buffer_free(&line);
}

static void print_done(const struct replication *table, const char *summary)
{
    print_line(stdout, table, (const char *[]){summary, NULL});
}

static void print_failure(const struct replication *table, const struct error *cause)
{
    print_line(stderr, table, (const char *[]){"failed", cause->context, cause->message, NULL});
    if (*cause->hint)
        fprintf(stderr, "%s\n", cause->hint);
}

static int read_job(const char *path, struct replicate_job *job, struct error *err)
{
    struct buffer text = {0};
    int status = file_read_whole(path, YAML_MAX_BYTES, &text, err) == 0
                     ? replicate_job_read(buffer_slice(&text), job, err)
                     : -1;
    buffer_free(&text);
    return status;
}

static void print_help(const struct options *options, bool replicates)
{
    puts(replicates
             ? "usage: ectype replicate JOB.yml [OPTION...]\n\n"
               "Copies snapshots of tables between databases, nodes and stores (file://, s3://, hdfs://).\n"
               "The exit status is 3 if only some tables fail.\n"
             : "usage: ectype housekeep JOB.yml [OPTION...]\n\n"
               "Removes the replaced and abandoned data of a job's replicas, once it has expired.\n");
    options_print_help(options, stdout);
}

int replicate_main(int argc, char **argv)
{
    static const struct job_reporter reporter = {print_done, print_failure};
    bool replicates = strcmp(argv[0], "replicate") == 0, dry_run = false;
    struct option_value values[OPTION_COUNT] = {0};
    struct options options = {specs, values, replicates ? OPTION_COUNT : JOBS, .max_operands = 1};
    if (options_want_help(argc, argv)) {
        print_help(&options, replicates);
        return EXIT_DONE;
    }
    struct progress_display display = {0};
    struct copy pattern = {
        .worker_count = terminal_default_workers(), .report = progress_show, .context = &display};
    struct replicate_job job = {0};
    struct error err;
    int status;
    if (options_read(&options, argc, argv, &err) != 0 ||
        option_switch(&values[DRY_RUN], &dry_run, &err) != 0 ||
        option_count(&values[JOBS], CLONE_MAX_WORKERS, &pattern.worker_count, &err) != 0 ||
        option_switch(&values[ALLOW_LOSSY], &pattern.allows_loss, &err) != 0 ||
        (options.operand_count == 1 ? read_job(options.operands[0], &job, &err)
                                    : error_set(&err, "22023", NULL, "give a job file")) != 0) {
        status = verb_fail(argv[0], &err, EXIT_USAGE);
    } else {
        pattern.stopping = replicates ? terminal_catch_signals() : NULL;
        size_t failed_count = replicates ? replicate_job_run(&job, &pattern, dry_run, &reporter)
                                         : replicate_job_housekeep(&job, dry_run, &reporter);
        status = failed_count == 0                 ? EXIT_DONE
                 : failed_count == job.table_count ? EXIT_FAILED
                                                   : EXIT_SOME_FAILED;
    }
    replicate_job_free(&job);
    arena_free(&options.arena);
    return status;
}

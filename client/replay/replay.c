/* ectype replay: runs a file of queries on the source and the cache, and compares the answers. */
#include "base/thread.h"
#include "client/option_values.h"
#include "client/replay/query_file.h"
#include "client/replay/trial.h"
#include "client/verb.h"

enum { TIMEOUT, STRICT, OPTION_COUNT };
enum { QUERIES, SOURCE, TARGET, OPERAND_COUNT };

static const struct option_spec specs[OPTION_COUNT] = {
    [TIMEOUT] = {"timeout", "TIME", "for each query on each side; 0 is none", "1min"},
    [STRICT] = {"strict", NULL, "fail if any statement is refused or skipped, too"},
};

static const char help[] =
    "usage: ectype replay QUERIES.sql SOURCE TARGET [OPTION...]\n\n"
    "Runs each query of the file on both, and counts the same, refused and different answers.\n"
    "SOURCE is a postgres:// URL, and TARGET is ectype://HOST:PORT. The file may be - for standard input.\n"
    "Queries run in read-only transactions. SET and RESET are obeyed, and other statements are skipped.\n"
    "The exit status is 1 if an answer differs or none could be compared.\n\n";

static const char *const verdict_names[VERDICT_NONE] = {"same", "refused", "different", "skipped"};

struct replay {
    const char *path;
    struct query_file file;
    struct trial_setup setup;
    bool strict;
    size_t counts[VERDICT_NONE + 1];
    bool has_compared, failed;
    struct error err;
};

static int read_request(struct options *options, int argc, char **argv, struct replay *replay)
{
    struct error *err = &replay->err;
    if (options_read(options, argc, argv, err) != 0 ||
        option_duration(&options->values[TIMEOUT], &replay->setup.timeout_us, err) != 0 ||
        option_switch(&options->values[STRICT], &replay->strict, err) != 0)
        return -1;
    if (replay->setup.timeout_us / 1000 >= INT32_MAX)
        return error_set(err, "22023", NULL, "--timeout can be at most 24 days");
    replay->path = options->operands[QUERIES];
    if (options->operand_count != OPERAND_COUNT || strstr(replay->path, "://"))
        return error_set(err, "22023", NULL, "give the file of queries, then the source, then the target");
    return database_check_url(&replay->setup.source, options->operands[SOURCE], err) != 0
               ? -1
               : database_check_url(&replay->setup.target, options->operands[TARGET], err);
}

/* An application would meet these differences too, so they are explained and not hidden. */
static void note_settings(const struct trial_setup *setup)
{
    static const char *const names[] = {"TimeZone", "DateStyle", "IntervalStyle"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *source = PQparameterStatus(setup->source.connection, names[i]);
        const char *target = PQparameterStatus(setup->target.connection, names[i]);
        if (source && target && strcmp(source, target) != 0)
            fprintf(stderr,
                    "ectype replay: %s is \"%s\" on the source and \"%s\" on the target; a SET in the file "
                    "applies to both\n",
                    names[i], source, target);
    }
}

static void report(struct replay *replay, struct finding *finding)
{
    replay->counts[finding->verdict]++;
    if (finding->verdict < VERDICT_SKIPPED && !finding->is_syntax_error)
        replay->has_compared = true;
    if (finding->remark.size > 0)
        printf("%s:%zu: %s: %s\n", replay->path, replay->file.line, verdict_names[finding->verdict],
               buffer_string(&finding->remark));
}

static void *try_statements(void *argument)
{
    struct replay *replay = argument;
    for (struct slice statement; !replay->failed && query_file_next(&replay->file, &statement);) {
        struct finding finding = {0};
        replay->failed = trial_run(&replay->setup, statement, &finding, &replay->err) != 0;
        if (replay->failed)
            error_context(&replay->err, "%s:%zu", replay->path, replay->file.line);
        else
            report(replay, &finding);
        buffer_free(&finding.remark);
    }
    return NULL;
}

/* The parser needs a larger stack than the first thread has. */
static int try_on_large_stack(struct replay *replay)
{
    pthread_t thread;
    if (thread_start_for_sql(&thread, NULL, try_statements, replay, &replay->err) != 0)
        return -1;
    pthread_join(thread, NULL);
    return replay->failed ? -1 : 0;
}

static int run(struct replay *replay, const char *const *operands)
{
    const size_t *counts = replay->counts;
    struct error *err = &replay->err;
    if (query_file_read(&replay->file, replay->path, err) != 0 ||
        database_connect(&replay->setup.source, operands[SOURCE], err) != 0 ||
        database_connect(&replay->setup.target, operands[TARGET], err) != 0)
        return -1;
    int status = try_on_large_stack(replay);
    for (size_t i = 0; i < VERDICT_NONE; i++)
        printf("%zu %s%s", counts[i], verdict_names[i], i + 1 < VERDICT_NONE ? ", " : "\n");
    if (fflush(stdout) != 0)
        return error_set(err, "58030", NULL, "could not write the output");
    if (counts[VERDICT_DIFFERENT] > 0)
        note_settings(&replay->setup);
    if (status == 0 && !replay->has_compared)
        return error_set(err, "22023", "End each query with a semicolon.",
                         "\"%s\" has no query that could be compared", replay->path);
    return status;
}

static bool has_passed(const struct replay *replay)
{
    return replay->counts[VERDICT_DIFFERENT] == 0 &&
           (!replay->strict || replay->counts[VERDICT_REFUSED] + replay->counts[VERDICT_SKIPPED] == 0);
}

int replay_main(int argc, char **argv)
{
    struct option_value values[OPTION_COUNT];
    struct options options = {specs, values, OPTION_COUNT, .max_operands = OPERAND_COUNT};
    if (options_want_help(argc, argv)) {
        fputs(help, stdout);
        options_print_help(&options, stdout);
        return EXIT_DONE;
    }
    struct replay replay = {.setup = {{"source"}, {"target"}}};
    int status;
    if (read_request(&options, argc, argv, &replay) != 0)
        status = verb_fail("replay", &replay.err, EXIT_USAGE);
    else if (run(&replay, options.operands) != 0)
        status = verb_fail("replay", &replay.err, EXIT_FAILED);
    else
        status = has_passed(&replay) ? EXIT_DONE : EXIT_FAILED;
    PQfinish(replay.setup.source.connection);
    PQfinish(replay.setup.target.connection);
    query_file_free(&replay.file);
    arena_free(&options.arena);
    return status;
}

/* ectype slots: shows how far a source's replication slots lag, or removes one. */
#include "client/clone/terminal.h"
#include "client/options.h"
#include "client/verb.h"
#include "clone/follow/follow.h"

enum { DROP, OPTION_COUNT };

static const struct option_spec specs[OPTION_COUNT] = {
    [DROP] = {"drop", "NAME", "remove this slot, and the publication of its name"},
};

static int read_source(struct options *options, struct location *source, struct error *err)
{
    if (options->operand_count != 1 || strncmp(options->operands[0], "postgres", strlen("postgres")) != 0)
        return error_set(err, "22023", NULL, "give the source's postgres:// URL");
    return terminal_read_url(options->operands[0], "the source", &options->arena, source, err);
}

int slots_main(int argc, char **argv)
{
    struct option_value values[OPTION_COUNT];
    struct options options = {specs, values, OPTION_COUNT, .max_operands = 1};
    if (options_want_help(argc, argv)) {
        puts("usage: ectype slots SOURCE [OPTION...]\n\n"
             "Lists the replication slots of a PostgreSQL database, with the log that each makes it keep.\n");
        options_print_help(&options, stdout);
        return EXIT_DONE;
    }
    struct location source;
    struct error err;
    int status = options_read(&options, argc, argv, &err) == 0 ? read_source(&options, &source, &err) : -1;
    terminal_hide_passwords(argv);
    if (status != 0)
        status = verb_fail("slots", &err, EXIT_USAGE);
    else if (values[DROP].text ? slots_drop(&source, values[DROP].text, &err)
                               : slots_list(&source, stdout, &err))
        status = verb_fail("slots", &err, EXIT_FAILED);
    arena_free(&options.arena);
    return status;
}

/* ectype verify: compares the tables of two endpoints. */
#include "clone/verify.h"

#include "client/clone/terminal.h"
#include "client/options.h"
#include "client/verb.h"

#include <inttypes.h>

enum { TABLES, OPTION_COUNT };

static const struct option_spec specs[OPTION_COUNT] = {
    [TABLES] = {"tables", "A,B", "only these tables [all of the source's]"},
};

static bool has_types(const struct endpoint *endpoint)
{
    return endpoint->methods->describe && !endpoint->methods->lacks_types;
}

static int open_sides(struct options *options, struct copy *sides, struct error *err)
{
    struct location source, target;
    if (options->operand_count != 2)
        return error_set(err, "22023", NULL, "give a source and a target");
    if (terminal_read_url(options->operands[0], "the source", &options->arena, &source, err) != 0 ||
        terminal_read_url(options->operands[1], "the target", &options->arena, &target, err) != 0 ||
        !(sides->source = endpoint_open(&source, err)) || !(sides->target = endpoint_open(&target, err)))
        return -1;
    if (!sides->source->methods->read || !sides->target->methods->read)
        return error_set(err, "0A000", "Verify a node that follows them.", "topics cannot be verified");
    return 0;
}

/* Returns how many tables differ, or -1. The definitions are the source's, unless it has none, or is a node,
 * which may hold only some of the other side's types. */
static int compare(struct copy *sides, const char *list, struct error *err)
{
    struct endpoint *source = sides->source, *target = sides->target;
    bool reversed =
        has_types(target) && !target->methods->route && (!has_types(source) || source->methods->route);
    struct copy order = {reversed ? target : source, reversed ? source : target};
    struct clone_tables tables;
    size_t workers = 1;
    int differing = 0;
    if (order.source->methods->describe(order.source, &tables, err) != 0 ||
        tables_choose(&tables, list, &order.source->arena, err) != 0 ||
        copy_list_loads(&order, &tables, err) != 0 ||
        (order.source->methods->share &&
         order.source->methods->share(order.source, order.loads, order.load_count, &workers, err) != 0))
        return -1;
    if (tables.count == 0)
        return error_set(err, "42P01", NULL, "there are no tables to compare");
    for (const struct table_load *load = order.loads; load < order.loads + order.load_count; load++) {
        struct verdict verdict;
        struct label name = table_label(load->table->schema, load->table->name);
        if (verify_table(order.source, order.target, load, reversed, stdout, &verdict, err) != 0) {
            if (!error_is(err, "42P01") && !error_is(err, "42703") && !error_is(err, "3F000"))
                return -1;
            printf("%s: cannot be compared: %s\n", name.text, err->message);
            verdict.differs = true;
        } else if (verdict.differs) {
            printf("%s: different; %" PRIu64 " rows in the source, %" PRIu64 " in the target\n", name.text,
                   verdict.source_rows, verdict.target_rows);
        } else {
            printf("%s: same, %" PRIu64 " rows\n", name.text, verdict.source_rows);
        }
        differing += verdict.differs;
    }
    return differing;
}

int verify_main(int argc, char **argv)
{
    struct option_value values[OPTION_COUNT];
    struct options options = {specs, values, OPTION_COUNT, .max_operands = 2};
    if (options_want_help(argc, argv)) {
        puts("usage: ectype verify SOURCE TARGET [OPTION...]\n\n"
             "Compares tables, and names rows that differ. The exit status is 1 if there are any.\n");
        options_print_help(&options, stdout);
        return EXIT_DONE;
    }
    struct copy sides = {0};
    struct error err;
    int status = options_read(&options, argc, argv, &err) == 0 ? open_sides(&options, &sides, &err) : -1;
    terminal_hide_passwords(argv);
    if (status != 0)
        status = verb_fail("verify", &err, EXIT_USAGE);
    else if ((status = compare(&sides, values[TABLES].text, &err)) != 0)
        status = status < 0 ? verb_fail("verify", &err, EXIT_FAILED) : EXIT_FAILED;
    endpoint_close(sides.source);
    endpoint_close(sides.target);
    arena_free(&options.arena);
    return status;
}

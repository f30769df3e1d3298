/* client/options.h: a verb's options, from one table. The option NAME is the flag --NAME, the variable
 * ECTYPE_NAME and a key in the YAML file that the option "config" names, and they prevail in that order.
 * No error from here repeats a value, since it may be a secret. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdio.h>

struct option_spec {
    const char *name;
    const char *argument; /* for --help: "HOST:PORT"; NULL for a switch, whose value is true or false */
    const char *help;
    const char *initial; /* or NULL */
    bool repeatable;     /* all of its values are kept, the prevailing ones last */
};

struct option_value {
    const char *text;   /* the value that prevails, or NULL */
    const char *origin; /* of that, for messages: "--threads" or "node.yml, line 3" */
    const char **all;   /* if it is repeatable */
    size_t count;
    bool given; /* by the user, and not by default */
};

enum { OPTIONS_MAX_OPERANDS = 3 };

struct options {
    const struct option_spec *specs;
    struct option_value *values; /* one for each spec, zeroed */
    size_t count;
    struct arena arena;                 /* holds the values; the caller frees it */
    size_t max_operands, operand_count; /* of arguments that are not options */
    const char *operands[OPTIONS_MAX_OPERANDS];
};

/* Whether --help or -h is among the arguments. */
bool options_want_help(int argc, char **argv);
void options_print_help(const struct options *options, FILE *out);

/* Fills in the values. argv[0] is the verb. */
int options_read(struct options *options, int argc, char **argv, struct error *err);

/* For the readers of each source. Dashes and underscores in a name are alike; -1 if there is no such option.
 */
int options_find(const struct options *options, struct slice name);
/* Adds a hint to the error about an unknown name, if an option's is near it. Returns -1. */
int options_suggest(const struct options *options, const char *prefix, struct slice name, struct error *err);
int options_put(struct options *options, int option, struct slice text, const char *origin,
                struct error *err);

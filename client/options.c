#include "client/options.h"

#include "client/config_file.h"
#include "client/nearest.h"

#include <ctype.h>
#include <stdlib.h>

enum { NAME_BYTES = 64, MAX_REPEATS = 1000, HELP_COLUMN = 29 };

bool options_want_help(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

void options_print_help(const struct options *options, FILE *out)
{
    for (const struct option_spec *spec = options->specs; spec < options->specs + options->count; spec++) {
        int width = fprintf(out, "  --%s %s", spec->name, spec->argument ? spec->argument : "");
        fprintf(out, "%*s %s", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", spec->help);
        if (spec->initial)
            fprintf(out, " [%s]", spec->initial);
        fputc('\n', out);
    }
}

int options_find(const struct options *options, struct slice name)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *wanted = options->specs[i].name;
        size_t same = 0;
        while (same < name.size && wanted[same] &&
               wanted[same] == (name.data[same] == '_' ? '-' : name.data[same]))
            same++;
        if (same == name.size && !wanted[same])
            return (int)i;
    }
    return -1;
}

int options_suggest(const struct options *options, const char *prefix, struct slice name, struct error *err)
{
    struct nearest nearest = {name};
    for (size_t i = 0; i < options->count; i++)
        nearest_offer(&nearest, options->specs[i].name);
    if (nearest.name)
        snprintf(err->hint, sizeof err->hint, "Did you mean %s%s?", prefix, nearest.name);
    return -1;
}

int options_put(struct options *options, int option, struct slice text, const char *origin, struct error *err)
{
    struct option_value *value = &options->values[option];
    value->text = arena_string(&options->arena, text);
    value->origin = arena_string(&options->arena, slice_of_string(origin));
    if (!value->text || !value->origin)
        return error_no_memory(err);
    value->given = true;
    if (!options->specs[option].repeatable)
        return 0;
    if (value->count == MAX_REPEATS)
        return error_set(err, "22023", NULL, "%s: an option can be given at most %d times", origin,
                         MAX_REPEATS);
    if (!value->all && !(value->all = arena_array(&options->arena, MAX_REPEATS, sizeof *value->all)))
        return error_no_memory(err);
    value->all[value->count++] = value->text;
    return 0;
}

static int read_initial_values(struct options *options, struct error *err)
{
    memset(options->values, 0, options->count * sizeof *options->values);
    for (size_t i = 0; i < options->count; i++) {
        const char *initial = options->specs[i].initial;
        if (initial && options_put(options, (int)i, slice_of_string(initial), "the default", err) != 0)
            return -1;
        options->values[i].given = false;
    }
    return 0;
}

/* An empty variable counts as unset. That of a repeatable option holds one value on each line. */
static int read_variable(struct options *options, int option, struct error *err)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "ECTYPE_%s", options->specs[option].name);
    for (char *at = name; *at; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    const char *separators = options->specs[option].repeatable ? "\n" : "";
    for (const char *rest = getenv(name); rest && *(rest += strspn(rest, separators));) {
        size_t size = strcspn(rest, separators);
        if (options_put(options, option, slice_of(rest, size), name, err) != 0)
            return -1;
        rest += size;
    }
    return 0;
}

/* `--name value` or `--name=value`; a switch may stand alone. */
static int read_flags(struct options *options, int argc, char **argv, struct error *err)
{
    options->operand_count = 0;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        size_t size = strcspn(word, "=");
        bool is_operand = word[0] != '-' || !word[1];
        if (is_operand && options->operand_count < options->max_operands) {
            options->operands[options->operand_count++] = word;
            continue;
        }
        if (is_operand)
            return error_set(err, "22023", NULL, "argument %d is not an option", i);
        int option = word[1] == '-' ? options_find(options, slice_of(word + 2, size - 2)) : -1;
        if (option < 0) {
            size_t dashes = strspn(word, "-");
            error_describe(err, "22023", NULL, "unknown option %.*s", (int)size, word);
            return options_suggest(options, "--", slice_of(word + dashes, size - dashes), err);
        }

        char origin[NAME_BYTES];
        snprintf(origin, sizeof origin, "--%s", options->specs[option].name);
        bool follows = !word[size] && options->specs[option].argument;
        if (follows && (i + 1 == argc || strncmp(argv[i + 1], "--", 2) == 0))
            return error_set(err, "22023", NULL, "%s needs a value: %s", origin,
                             options->specs[option].argument);
        const char *text = word[size] ? word + size + 1 : follows ? argv[++i] : "true";
        if (options_put(options, option, slice_of_string(text), origin, err) != 0)
            return -1;
    }
    return 0;
}

static int read_sources(struct options *options, const char *file, int argc, char **argv, struct error *err)
{
    if (read_initial_values(options, err) != 0 || (file && config_file_read(file, options, err) != 0))
        return -1;
    for (size_t i = 0; i < options->count; i++)
        if (read_variable(options, (int)i, err) != 0)
            return -1;
    return read_flags(options, argc, argv, err);
}

int options_read(struct options *options, int argc, char **argv, struct error *err)
{
    /* The file is named by the sources that prevail over it, so those are read twice. */
    if (read_sources(options, NULL, argc, argv, err) != 0)
        return -1;
    int config = options_find(options, slice_of_string("config"));
    const char *file = config < 0 ? NULL : options->values[config].text;
    return file ? read_sources(options, file, argc, argv, err) : 0;
}

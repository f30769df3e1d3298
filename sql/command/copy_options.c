#include "sql/command/copy_options.h"

#include "sql/command/options.h"

#include <ctype.h>
#include <strings.h>

/* The options as they were written; NULL where they were not. */
struct written {
    const char *format, *delimiter, *null, *quote, *escape, *encoding;
    int format_location;
};

static int read_header(struct command *command, const PgQuery__DefElem *option, enum copy_header *header)
{
    bool skip = false;
    const PgQuery__Node *value = option->arg;
    if (value && value->node_case == PG_QUERY__NODE__NODE_STRING &&
        strcasecmp(value->string->sval, "match") == 0) {
        *header = HEADER_MATCH;
        return 0;
    }
    if (option_bool(command, option, &skip) != 0)
        return error_set(command->err, "42601", NULL, "header requires a Boolean value or \"match\"");
    *header = skip ? HEADER_SKIP : HEADER_NONE;
    return 0;
}

static int read_option(struct command *command, const PgQuery__DefElem *option, struct written *written,
                       struct copy_options *options)
{
    const struct {
        const char *name, **text;
        const PgQuery__DefElem **list;
    } places[] = {
        {"format", &written->format},
        {"delimiter", &written->delimiter},
        {"null", &written->null},
        {"quote", &written->quote},
        {"escape", &written->escape},
        {"encoding", &written->encoding},
        {"force_null", NULL, &options->force_null},
        {"force_not_null", NULL, &options->force_not_null},
        {"force_quote", NULL, &options->force_quote},
    };
    if (strcmp(option->defname, "format") == 0)
        written->format_location = option->location;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (strcmp(option->defname, places[i].name) != 0)
            continue;
        if (places[i].list)
            *places[i].list = option;
        else
            *places[i].text = option_text(command, option);
        return places[i].list || *places[i].text ? 0 : -1;
    }
    bool freeze; /* Rows here never need freezing. */
    if (strcmp(option->defname, "freeze") == 0)
        return option_bool(command, option, &freeze);
    if (strcmp(option->defname, "header") == 0)
        return read_header(command, option, &options->header);
    error_describe(command->err, "42601", NULL, "option \"%s\" not recognized", option->defname);
    return command_blame(command, option->location);
}

/* The first rule that is broken, in PostgreSQL's order. */
static int check_rules(const struct written *given, const struct written *used,
                       const struct copy_options *options, bool is_from, struct error *err)
{
    bool csv = strcmp(used->format, "csv") == 0;
    const struct {
        bool broken;
        const char *sqlstate, *message;
    } rules[] = {
        {!is_from && options->header == HEADER_MATCH, "0A000", "cannot use \"match\" with HEADER in COPY TO"},
        {options->binary && given->delimiter, "42601", "cannot specify DELIMITER in BINARY mode"},
        {options->binary && given->null, "42601", "cannot specify NULL in BINARY mode"},
        {options->binary && options->header, "0A000", "cannot specify HEADER in BINARY mode"},
        {strlen(used->delimiter) != 1, "0A000", "COPY delimiter must be a single one-byte character"},
        {strpbrk(used->delimiter, "\r\n"), "22023", "COPY delimiter cannot be newline or carriage return"},
        {strpbrk(used->null, "\r\n"), "22023",
         "COPY null representation cannot use newline or carriage return"},
        {!csv && strpbrk(used->delimiter, "\\.abcdefghijklmnopqrstuvwxyz0123456789"), "22023",
         "COPY delimiter cannot be a backslash, a dot, a lower-case letter or a digit"},
        {!csv && given->quote, "0A000", "COPY quote available only in CSV mode"},
        {strlen(used->quote) != 1, "0A000", "COPY quote must be a single one-byte character"},
        {csv && used->delimiter[0] == used->quote[0], "22023", "COPY delimiter and quote must be different"},
        {!csv && given->escape, "0A000", "COPY escape available only in CSV mode"},
        {strlen(used->escape) != 1, "0A000", "COPY escape must be a single one-byte character"},
        {!csv && options->force_quote, "0A000", "COPY force quote available only in CSV mode"},
        {is_from && options->force_quote, "0A000", "COPY force quote only available using COPY TO"},
        {!csv && options->force_not_null, "0A000", "COPY force not null available only in CSV mode"},
        {!is_from && options->force_not_null, "0A000", "COPY force not null only available using COPY FROM"},
        {!csv && options->force_null, "0A000", "COPY force null available only in CSV mode"},
        {!is_from && options->force_null, "0A000", "COPY force null only available using COPY FROM"},
        {strpbrk(used->null, used->delimiter), "0A000",
         "COPY delimiter must not appear in the NULL specification"},
        {csv && strpbrk(used->null, used->quote), "0A000",
         "CSV quote character must not appear in the NULL specification"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].broken)
            return error_set(err, rules[i].sqlstate, NULL, "%s", rules[i].message);
    return 0;
}

static int read_dialect(struct command *command, const struct written *given, bool is_from,
                        struct copy_options *options)
{
    const char *format = given->format ? given->format : "text";
    bool csv = strcmp(format, "csv") == 0;
    options->binary = strcmp(format, "binary") == 0;
    if (options->binary && is_from)
        return command_refuse(command, -1, "COPY FROM in binary format");
    if (!csv && !options->binary && strcmp(format, "text") != 0) {
        error_describe(command->err, "22023", NULL, "COPY format \"%s\" not recognized", format);
        return command_blame(command, given->format_location);
    }

    struct written used = *given;
    used.format = format;
    used.delimiter = given->delimiter ? given->delimiter : csv ? "," : "\t";
    used.null = given->null ? given->null : csv ? "" : "\\N";
    used.quote = given->quote ? given->quote : "\"";
    used.escape = given->escape ? given->escape : used.quote;
    if (check_rules(given, &used, options, is_from, command->err) != 0)
        return -1;
    options->dialect = (struct csv_dialect){!csv, (uint8_t)used.delimiter[0], (uint8_t)used.quote[0],
                                            (uint8_t)used.escape[0]};
    options->null_text =
        slice_of(arena_string(&command->arena, slice_of_string(used.null)), strlen(used.null));
    return options->null_text.data ? 0 : error_no_memory(command->err);
}

/* Only encodings in which a byte below 128 is always that ASCII character, so that lines can be found first.
 */
static int read_encoding(struct command *command, const char *name, const char **charset)
{
    static const char *const charsets[][2] = {
        {"utf8", NULL},
        {"unicode", NULL},
        {"sqlascii", NULL},
        {"latin1", "ISO-8859-1"},
        {"iso88591", "ISO-8859-1"},
        {"latin2", "ISO-8859-2"},
        {"latin9", "ISO-8859-15"},
        {"win1250", "CP1250"},
        {"win1251", "CP1251"},
        {"win1252", "CP1252"},
        {"windows1252", "CP1252"},
    };
    char plain[16] = "";
    for (size_t i = 0, size = 0; name[i] && size < sizeof plain - 1; i++)
        if (isalnum((unsigned char)name[i]))
            plain[size++] = name[i];
    for (size_t i = 0; i < COUNT_OF(charsets); i++)
        if (strcasecmp(plain, charsets[i][0]) == 0) {
            *charset = charsets[i][1];
            return 0;
        }
    return error_set(command->err, "0A000", "Convert the file to UTF-8.", "encoding \"%s\" is not supported",
                     name);
}

static int find_column(struct command *command, const struct table *table, const PgQuery__Node *name)
{
    int position = names_find_column(table, name->string->sval);
    if (position < 0)
        return error_set(command->err, "42703", NULL, "column \"%s\" of relation \"%s\" does not exist",
                         name->string->sval, table->name);
    return position;
}

static struct copy_target *find_target(const struct copy_options *options, int position)
{
    for (size_t i = 0; i < options->target_count; i++)
        if (options->targets[i].position == (size_t)position)
            return &options->targets[i];
    return NULL;
}

static int read_targets(struct command *command, const PgQuery__CopyStmt *statement,
                        const struct table *table, struct copy_options *options)
{
    options->targets = arena_array(&command->arena, table->column_count, sizeof *options->targets);
    if (!options->targets)
        return error_no_memory(command->err);
    for (size_t i = 0; i < (statement->n_attlist ? statement->n_attlist : table->column_count); i++) {
        int position = statement->n_attlist ? find_column(command, table, statement->attlist[i]) : (int)i;
        if (position < 0)
            return -1;
        struct column column = table->columns[position];
        if (find_target(options, position))
            return error_set(command->err, "42701", NULL, "column \"%s\" specified more than once",
                             column.name);
        column.name = arena_string(&command->arena, slice_of_string(column.name));
        column.default_text = NULL;
        if (!column.name)
            return error_no_memory(command->err);
        options->targets[options->target_count++] = (struct copy_target){(size_t)position, column};
    }
    return 0;
}

static int read_forced(struct command *command, const struct table *table, const PgQuery__DefElem *option,
                       bool to_null, struct copy_options *options)
{
    if (!option)
        return 0;
    if (!option->arg || option->arg->node_case != PG_QUERY__NODE__NODE_LIST)
        return error_set(command->err, "22023", NULL,
                         "argument to option \"%s\" must be a list of column names", option->defname);
    for (size_t i = 0; i < option->arg->list->n_items; i++) {
        int position = find_column(command, table, option->arg->list->items[i]);
        if (position < 0)
            return -1;
        struct copy_target *target = find_target(options, position);
        if (!target)
            return error_set(command->err, "42P10", NULL, "%s column \"%s\" not referenced by COPY",
                             to_null ? "FORCE_NULL" : "FORCE_NOT_NULL", table->columns[position].name);
        *(to_null ? &target->force_null : &target->force_not_null) = true;
    }
    return 0;
}

int copy_options_read_form(struct command *command, const PgQuery__CopyStmt *statement,
                           struct copy_options *options)
{
    struct written written = {0};
    *options = (struct copy_options){0};
    for (size_t i = 0; i < statement->n_options; i++)
        if (option_check_once(command, statement->options, i) != 0 ||
            read_option(command, statement->options[i]->def_elem, &written, options) != 0)
            return -1;
    if (read_dialect(command, &written, statement->is_from, options) != 0 ||
        (written.encoding && read_encoding(command, written.encoding, &options->charset) != 0))
        return -1;
    return options->charset && !statement->is_from
               ? command_refuse(command, -1, "COPY TO in an encoding other than UTF8")
               : 0;
}

int copy_options_read(struct command *command, const PgQuery__CopyStmt *statement, const struct table *table,
                      struct copy_options *options)
{
    if (copy_options_read_form(command, statement, options) != 0 ||
        read_targets(command, statement, table, options) != 0 ||
        read_forced(command, table, options->force_not_null, false, options) != 0)
        return -1;
    return read_forced(command, table, options->force_null, true, options);
}

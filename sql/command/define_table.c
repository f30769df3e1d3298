/* CREATE TABLE. CHECK, REFERENCES and EXCLUDE are accepted and dropped: the source has enforced them, and
 * they cannot change an answer. */
#include "sql/command/definitions.h"
#include "sql/command/options.h"

#include <stdio.h>
#include <stdlib.h>

enum { COPIES_MAX = 64 };

/* A PRIMARY KEY or UNIQUE constraint. */
struct key_constraint {
    const PgQuery__Constraint *constraint;
    const char *column; /* if it was written on one */
};

struct draft {
    struct command *command;
    struct table *table;
    struct column *columns;
    struct index *indexes;
    struct key_constraint keys[TABLE_MAX_INDEXES + 1];
    size_t key_count;
};

static bool is_primary(const PgQuery__Constraint *constraint)
{
    return constraint->contype == PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY;
}

static int note_constraint(struct draft *draft, const PgQuery__Constraint *constraint, const char *column)
{
    struct command *command = draft->command;
    if (!is_primary(constraint) && constraint->contype != PG_QUERY__CONSTR_TYPE__CONSTR_UNIQUE)
        return 0;
    if (constraint->indexname[0])
        return command_refuse(command, constraint->location, "USING INDEX in CREATE TABLE");
    if (draft->key_count == COUNT_OF(draft->keys))
        return error_set(command->err, "54000", NULL, "a table can have at most %d indexes",
                         TABLE_MAX_INDEXES);
    draft->keys[draft->key_count++] = (struct key_constraint){constraint, column};
    return 0;
}

static int add_column(struct draft *draft, const PgQuery__ColumnDef *definition)
{
    struct command *command = draft->command;
    struct table *table = draft->table;
    if (table->column_count == TABLE_MAX_COLUMNS)
        return error_set(command->err, "54011", NULL, "tables can have at most %d columns",
                         TABLE_MAX_COLUMNS);
    if (names_find_column(table, definition->colname) >= 0)
        return error_set(command->err, "42701", NULL, "column \"%s\" specified more than once",
                         definition->colname);
    if (define_column(command, definition, table->name, &draft->columns[table->column_count++]) != 0)
        return -1;
    for (size_t i = 0; i < definition->n_constraints; i++)
        if (note_constraint(draft, definition->constraints[i]->constraint, definition->colname) != 0)
            return -1;
    return 0;
}

static int add_element(struct draft *draft, const PgQuery__Node *element)
{
    if (element->node_case == PG_QUERY__NODE__NODE_COLUMN_DEF)
        return add_column(draft, element->column_def);
    if (element->node_case == PG_QUERY__NODE__NODE_CONSTRAINT)
        return note_constraint(draft, element->constraint, NULL);
    return command_refuse(draft->command, -1, "LIKE in CREATE TABLE");
}

static int read_key_columns(struct draft *draft, const struct key_constraint *key, struct index *index)
{
    struct command *command = draft->command;
    const PgQuery__Constraint *constraint = key->constraint;
    size_t count = key->column ? 1 : constraint->n_keys;
    if (count > KEY_MAX_COLUMNS)
        return error_set(command->err, "54011", NULL, "cannot use more than %d columns in an index",
                         KEY_MAX_COLUMNS);
    struct key_column *columns = arena_array(&command->arena, count, sizeof *columns);
    if (!columns)
        return error_no_memory(command->err);
    for (size_t i = 0; i < count; i++) {
        const char *name = key->column ? key->column : constraint->keys[i]->string->sval;
        int position = names_find_column(draft->table, name);
        if (position < 0)
            return error_set(command->err, "42703", NULL, "column \"%s\" named in key does not exist", name);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (columns[earlier].column == position)
                return error_set(command->err, "42701", NULL, "column \"%s\" appears twice in %s constraint",
                                 name, is_primary(constraint) ? "primary key" : "unique");
        if (define_check_key_column(command, &draft->table->columns[position]) != 0)
            return -1;
        columns[i].column = (uint16_t)position;
        /* A row's identity does not depend on the C library. */
        if (!is_primary(constraint))
            columns[i].order.collation = define_ordering(command, &draft->columns[position]);
    }
    index->columns = columns;
    index->column_count = count;
    index->unique = true;
    return 0;
}

static int add_primary_key(struct draft *draft, const struct key_constraint *key)
{
    struct table *table = draft->table;
    if (table->key.column_count > 0)
        return error_set(draft->command->err, "42P16", NULL,
                         "multiple primary keys for table \"%s\" are not allowed", table->name);
    if (read_key_columns(draft, key, &table->key) != 0)
        return -1;
    for (size_t i = 0; i < table->key.column_count; i++)
        draft->columns[table->key.columns[i].column].not_null = true;
    const char *given = key->constraint->conname;
    table->key.name = given[0] ? given : names_for_index(draft->command, table, NULL, "pkey");
    return table->key.name ? 0 : -1;
}

static bool same_columns(const struct index *a, const struct index *b)
{
    for (size_t i = 0; i < a->column_count && i < b->column_count; i++)
        if (a->columns[i].column != b->columns[i].column)
            return false;
    return a->column_count == b->column_count;
}

static const char *name_unique_index(struct draft *draft, const struct index *index,
                                     const PgQuery__Constraint *constraint)
{
    struct buffer words = {0};
    for (size_t i = 0; i < index->column_count; i++)
        buffer_printf(&words, "%s%s", i ? "_" : "", draft->columns[index->columns[i].column].name);
    for (size_t i = 0; i < constraint->n_including; i++)
        buffer_printf(&words, "_%s", constraint->including[i]->string->sval);
    const char *name = names_for_index(draft->command, draft->table, &words, "key");
    buffer_free(&words);
    return name;
}

/* As in PostgreSQL, a constraint that repeats another makes no index. */
static int add_unique_index(struct draft *draft, const struct key_constraint *key)
{
    struct table *table = draft->table;
    struct index index = {.layout = LAYOUT_SORTED, .is_constraint = true};
    if (read_key_columns(draft, key, &index) != 0)
        return -1;
    bool repeated = same_columns(&index, &table->key);
    for (size_t i = 0; i < table->index_count; i++)
        repeated = repeated || same_columns(&index, &table->indexes[i]);
    if (repeated)
        return 0;
    const char *given = key->constraint->conname;
    index.name = given[0] ? given : name_unique_index(draft, &index, key->constraint);
    draft->indexes[table->index_count++] = index;
    return index.name ? 0 : -1;
}

static int add_keys(struct draft *draft)
{
    for (size_t i = 0; i < draft->key_count; i++)
        if (is_primary(draft->keys[i].constraint) && add_primary_key(draft, &draft->keys[i]) != 0)
            return command_blame(draft->command, draft->keys[i].constraint->location);
    for (size_t i = 0; i < draft->key_count; i++)
        if (!is_primary(draft->keys[i].constraint) && add_unique_index(draft, &draft->keys[i]) != 0)
            return command_blame(draft->command, draft->keys[i].constraint->location);
    return 0;
}

/* Returns which of the words the value is, or -1. The list ends with NULL. */
static int choose(const char *option, const char *value, const char *const *words, struct error *err)
{
    char list[sizeof err->message] = "";
    for (int i = 0; words[i]; i++) {
        if (strcmp(value, words[i]) == 0)
            return i;
        size_t size = strlen(list);
        snprintf(list + size, sizeof list - size, "%s'%s'",
                 i == 0         ? ""
                 : words[i + 1] ? ", "
                                : " or ",
                 words[i]);
    }
    return error_set(err, "22023", NULL, "%s must be %s, not '%s'", option, list, value);
}

static int read_copies(const char *value, int *copies, struct error *err)
{
    char *end;
    long number = strtol(value, &end, 10);
    if (strcmp(value, "all") != 0 && (*end || number < 1 || number > COPIES_MAX))
        return error_set(err, "22023", NULL, "copies must be a number from 1 to %d, or 'all'", COPIES_MAX);
    *copies = *end ? COPIES_ALL : (int)number;
    return 0;
}

static bool tunes_postgres(const PgQuery__DefElem *option)
{
    static const char *const prefixes[] = {"fillfactor",       "autovacuum_", "toast_",
                                           "parallel_workers", "vacuum_",     "log_autovacuum_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(option->defname, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return strcmp(option->defnamespace, "toast") == 0;
}

static int read_option(struct command *command, const PgQuery__DefElem *option, struct table *table)
{
    static const char *const formats[] = {"debezium", "avro", "json", "maxwell", "canal", NULL};
    static const char *const layouts[] = {"sorted", "hashed", NULL};
    static const char *const decimals[] = {"precise", "string", NULL};
    static const char *const binaries[] = {"base64", "base64-url-safe", "hex", NULL};
    static const char *const times[] = {
        "adaptive", "connect", "microseconds", "nanoseconds", "adaptive_time_microseconds", NULL};
    struct error *err = command->err;
    const char *name = option->defname, *value = option_text(command, option);
    int choice = 0;
    if (!value)
        return -1;
    if (strcmp(name, "topic") == 0) {
        table->topic = value;
        return topic_name_check(value, err);
    }
    if (strcmp(name, "copies") == 0)
        return read_copies(value, &table->copies, err);
    if (strcmp(name, "format") == 0) {
        choice = choose(name, value, formats, err);
        table->format = value;
    } else if (strcmp(name, "source_table") == 0) {
        table->source_table = value;
        if (!value[0] || strlen(value) > SOURCE_TABLE_MAX_BYTES)
            return error_set(err, "22023", NULL, "source_table must have 1 to %d bytes",
                             SOURCE_TABLE_MAX_BYTES);
    } else if (strcmp(name, "layout") == 0) {
        choice = choose(name, value, layouts, err);
        table->key.layout = choice == 1 ? LAYOUT_HASHED : LAYOUT_SORTED;
    } else if (strcmp(name, "decimals") == 0) {
        choice = choose(name, value, decimals, err);
        table->decimals = choice == 1 ? DECIMALS_STRING : DECIMALS_PRECISE;
    } else if (strcmp(name, "binaries") == 0) {
        choice = choose(name, value, binaries, err);
        table->binaries = (enum binary_mode)(choice + 1);
    } else if (strcmp(name, "times") == 0) {
        choice = choose(name, value, times, err);
        table->times = choice < 0 ? TIMES_ADAPTIVE : (enum time_mode)choice;
    } else if (strcmp(name, "on_error") == 0) {
        choice = choose(name, value, (const char *const[]){"stop", "skip", NULL}, err);
        table->skips_bad_events = choice == 1;
    } else if (strcmp(name, "oids") != 0 || strcmp(value, "false") != 0) {
        return error_set(err, "22023",
                         "The parameters are topic, format, source_table, decimals, binaries, times, "
                         "on_error, layout and copies.",
                         "unrecognized parameter \"%s\"", name);
    }
    return choice < 0 ? -1 : 0;
}

int define_table_options(struct command *command, PgQuery__Node *const *options, size_t count,
                         struct table *table)
{
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *option = options[i]->def_elem;
        if (tunes_postgres(option))
            continue;
        if (option_check_once(command, options, i) != 0)
            return error_set(command->err, "22023", NULL, "parameter \"%s\" specified more than once",
                             option->defname);
        if (read_option(command, option, table) != 0)
            return command_blame(command, option->location);
    }
    table->format = !table->topic ? NULL : table->format ? table->format : "debezium";
    return 0;
}

static int check_plain_table(struct command *command, const PgQuery__CreateStmt *statement)
{
    const char *what = statement->relation->relpersistence[0] == 't' ? "a temporary table"
                       : statement->partspec || statement->partbound ? "partitioning"
                       : statement->n_inh_relations                  ? "INHERITS"
                       : statement->of_typename                      ? "a typed table"
                                                                     : NULL;
    return what ? command_refuse(command, -1, what) : 0;
}

int define_table(struct command *command, const PgQuery__CreateStmt *statement, struct buffer *changes)
{
    struct relation_name name = names_of_range(statement->relation);
    if (check_plain_table(command, statement) != 0)
        return -1;
    const char *schema = names_creation_schema(command, name);
    if (!schema)
        return command_blame(command, statement->relation->location);
    if (names_find_in(command->catalog, schema, name.name).table)
        return define_name_taken(command, name.name, statement->if_not_exists);

    struct arena *arena = &command->arena;
    struct draft draft = {command, arena_alloc(arena, sizeof(struct table)),
                          arena_array(arena, statement->n_table_elts, sizeof(struct column)),
                          arena_array(arena, COUNT_OF(draft.keys), sizeof(struct index))};
    if (!draft.table || !draft.columns || !draft.indexes)
        return error_no_memory(command->err);
    *draft.table = (struct table){
        .schema = schema, .name = name.name, .columns = draft.columns, .indexes = draft.indexes};
    for (size_t i = 0; i < statement->n_table_elts; i++)
        if (add_element(&draft, statement->table_elts[i]) != 0)
            return -1;
    if (add_keys(&draft) != 0 ||
        define_table_options(command, statement->options, statement->n_options, draft.table) != 0)
        return -1;
    changes_add(changes, (struct change){CHANGE_CREATE_TABLE, .table = draft.table});
    return 0;
}

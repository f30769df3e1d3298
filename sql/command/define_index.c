/* CREATE INDEX. Every build is concurrent. INCLUDE and storage parameters only tune PostgreSQL, and are
 * dropped. */
#include "sql/bind/bind.h"
#include "sql/cache/plan_cache.h"
#include "sql/command/definitions.h"

static int read_layout(struct command *command, const PgQuery__IndexStmt *statement, enum layout *layout)
{
    const char *method = statement->access_method;
    *layout = strcmp(method, "hash") == 0 ? LAYOUT_HASHED : LAYOUT_SORTED;
    if (*layout == LAYOUT_SORTED && strcmp(method, "btree") != 0)
        return error_set(command->err, "0A000", "Use btree or hash.", "access method \"%s\" is not supported",
                         method);
    return 0;
}

/* The classes for LIKE order text by its bytes. */
static bool is_plain_class(const PgQuery__IndexElem *element)
{
    const char *name = element->n_opclass ? element->opclass[element->n_opclass - 1]->string->sval : NULL;
    return !name || strcmp(name, "text_pattern_ops") == 0 || strcmp(name, "varchar_pattern_ops") == 0 ||
           strcmp(name, "bpchar_pattern_ops") == 0;
}

/* Sets `index->sql` and `bound`, if the index has expressions or a predicate. */
static int read_expressions(struct command *command, const struct table *table,
                            const PgQuery__IndexStmt *statement, struct index *index,
                            struct bound_index *bound)
{
    bool has_any = statement->where_clause;
    for (size_t i = 0; i < statement->n_index_params; i++)
        has_any = has_any || statement->index_params[i]->index_elem->expr;
    if (!has_any)
        return 0;
    struct stored_statement stored;
    struct plan plan = {0};
    struct budget budget = {.limit_bytes = PLAN_MAX_BYTES};
    command->arena.budget = &budget;
    bool failed = stored_begin(command->text, command->environment, &stored, command->err) != 0 ||
                  bind_stored_index(table, &stored, &command->arena, &plan, bound, command->err) != 0 ||
                  stored_encode(&stored, &command->arena, &index->sql, command->err) != 0;
    command->arena.budget = NULL;
    return failed ? command_blame_within_text(command) : 0;
}

/* Describes what is indexed as a column, even if it is `expr`. */
static int read_indexed(struct command *command, const struct table *table, const PgQuery__IndexElem *element,
                        const struct expr *expr, struct column *indexed, struct key_column *column)
{
    int position = expr ? 0 : names_find_column(table, element->name);
    if (element->expr && !expr)
        return command_refuse(command, -1, "an expression in INCLUDE");
    if (position < 0)
        return error_set(command->err, "42703", NULL, "column \"%s\" does not exist", element->name);
    if (expr && type_holds_records(expr->type))
        return error_set(command->err, "42P16", NULL, "an index cannot hold the pseudo-type record");
    if (expr && expr->collating.derivation == DERIVED_IN_CONFLICT && element->n_collation == 0)
        return error_set(command->err, "42P22", NULL,
                         "could not determine which collation to use for index expression");
    *indexed = expr ? (struct column){.type = expr->type, .collation = expr->collating.collation}
                    : table->columns[position];
    *column = (struct key_column){(uint16_t)position, .computed = expr ? expr->type : NULL};
    if (element->n_collation == 0)
        return 0;
    return parse_collation(element->collation, element->n_collation, indexed->type, &indexed->collation,
                           command->err);
}

static int read_element(struct command *command, const struct table *table, const PgQuery__IndexElem *element,
                        const struct expr *expr, enum layout layout, struct key_column *column)
{
    struct column indexed;
    if (!is_plain_class(element))
        return command_refuse(command, -1, "an operator class");
    if (read_indexed(command, table, element, expr, &indexed, column) != 0 ||
        define_check_key_column(command, &indexed) != 0)
        return -1;
    bool descending = element->ordering == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    bool nulls_stated = element->nulls_ordering != PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT;
    bool nulls_first =
        nulls_stated ? element->nulls_ordering == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST : descending;
    if (layout == LAYOUT_SORTED) /* A hash index has no order, so any that is asked for is as good. */
        column->order = (struct key_order){descending, nulls_first,
                                           element->n_opclass ? NULL : define_ordering(command, &indexed)};
    return 0;
}

static const char *element_name(const PgQuery__IndexStmt *statement, const struct bound_index *bound,
                                size_t position)
{
    size_t keys = statement->n_index_params;
    if (bound->keys[position])
        return strcmp(bound->names[position], "?column?") == 0 ? "expr" : bound->names[position];
    return (position < keys ? statement->index_params[position]
                            : statement->index_including_params[position - keys])
        ->index_elem->name;
}

/* A column that comes again is numbered. */
static const char *name_index(struct command *command, const struct table *table,
                              const PgQuery__IndexStmt *statement, const struct bound_index *bound)
{
    struct buffer words = {0};
    for (size_t i = 0; i < statement->n_index_params + statement->n_index_including_params; i++) {
        unsigned repeats = 0;
        for (size_t earlier = 0; earlier < i; earlier++)
            repeats +=
                strcmp(element_name(statement, bound, earlier), element_name(statement, bound, i)) == 0;
        buffer_printf(&words, "%s%s%.0u", i ? "_" : "", element_name(statement, bound, i), repeats);
    }
    const char *name = names_for_index(command, table, &words, "idx");
    buffer_free(&words);
    return name;
}

static int read_columns(struct command *command, const struct table *table,
                        const PgQuery__IndexStmt *statement, struct index *index, struct bound_index *bound)
{
    if (statement->n_index_params + statement->n_index_including_params > KEY_MAX_COLUMNS)
        return error_set(command->err, "54011", NULL, "cannot use more than %d columns in an index",
                         KEY_MAX_COLUMNS);
    struct key_column included,
        *columns = arena_array(&command->arena, statement->n_index_params, sizeof *columns);
    if (!columns)
        return error_no_memory(command->err);
    if (read_expressions(command, table, statement, index, bound) != 0)
        return -1;
    for (size_t i = 0; i < statement->n_index_params; i++)
        if (read_element(command, table, statement->index_params[i]->index_elem, bound->keys[i],
                         index->layout, &columns[i]) != 0)
            return -1;
    struct column ignored;
    for (size_t i = 0; i < statement->n_index_including_params; i++)
        if (read_indexed(command, table, statement->index_including_params[i]->index_elem, NULL, &ignored,
                         &included) != 0)
            return -1;
    index->columns = columns;
    index->column_count = statement->n_index_params;
    return 0;
}

int define_index(struct command *command, const PgQuery__IndexStmt *statement, struct buffer *changes)
{
    const struct table *table = names_find_table(command, statement->relation);
    if (!table)
        return -1;
    struct bound_index bound = {0};
    struct index *index = arena_array(&command->arena, 1, sizeof *index);
    if (!index)
        return error_no_memory(command->err);
    if (read_layout(command, statement, &index->layout) != 0 ||
        read_columns(command, table, statement, index, &bound) != 0)
        return -1;
    index->unique = statement->unique;
    index->name = statement->idxname[0] ? statement->idxname : name_index(command, table, statement, &bound);
    if (!index->name)
        return -1;
    if (names_find_in(command->catalog, table->schema, index->name).table)
        return define_name_taken(command, index->name, statement->if_not_exists);
    changes_add(changes, (struct change){CHANGE_CREATE_INDEX, .index = index, .table_id = table->id,
                                         .basis = change_basis(table)});
    return 0;
}

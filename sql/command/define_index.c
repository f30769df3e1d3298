/* CREATE INDEX. Every build is concurrent. INCLUDE and storage parameters only tune PostgreSQL, and are
 * dropped. */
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

static int read_element(struct command *command, const struct table *table, const PgQuery__IndexElem *element,
                        enum layout layout, struct key_column *column)
{
    if (element->expr)
        return command_refuse(command, -1, "an index on an expression");
    if (!is_plain_class(element))
        return command_refuse(command, -1, "an operator class");
    int position = names_find_column(table, element->name);
    if (position < 0)
        return error_set(command->err, "42703", NULL, "column \"%s\" does not exist", element->name);

    struct column indexed = table->columns[position];
    if (element->n_collation > 0 && parse_collation(element->collation, element->n_collation, indexed.type,
                                                    &indexed.collation, command->err) != 0)
        return -1;
    bool descending = element->ordering == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    bool nulls_stated = element->nulls_ordering != PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT;
    bool nulls_first =
        nulls_stated ? element->nulls_ordering == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST : descending;
    *column = (struct key_column){(uint16_t)position};
    if (layout == LAYOUT_SORTED) /* A hash index has no order, so any that is asked for is as good. */
        column->order = (struct key_order){descending, nulls_first,
                                           element->n_opclass ? NULL : define_ordering(command, &indexed)};
    return 0;
}

static const char *element_name(const PgQuery__IndexStmt *statement, size_t position)
{
    size_t keys = statement->n_index_params;
    return (position < keys ? statement->index_params[position]
                            : statement->index_including_params[position - keys])
        ->index_elem->name;
}

/* A column that comes again is numbered. */
static const char *name_index(struct command *command, const struct table *table,
                              const PgQuery__IndexStmt *statement)
{
    struct buffer words = {0};
    for (size_t i = 0; i < statement->n_index_params + statement->n_index_including_params; i++) {
        unsigned repeats = 0;
        for (size_t earlier = 0; earlier < i; earlier++)
            repeats += strcmp(element_name(statement, earlier), element_name(statement, i)) == 0;
        buffer_printf(&words, "%s%s%.0u", i ? "_" : "", element_name(statement, i), repeats);
    }
    const char *name = names_for_index(command, table, &words, "idx");
    buffer_free(&words);
    return name;
}

static int read_columns(struct command *command, const struct table *table,
                        const PgQuery__IndexStmt *statement, struct index *index)
{
    if (statement->n_index_params + statement->n_index_including_params > KEY_MAX_COLUMNS)
        return error_set(command->err, "54011", NULL, "cannot use more than %d columns in an index",
                         KEY_MAX_COLUMNS);
    struct key_column included,
        *columns = arena_array(&command->arena, statement->n_index_params, sizeof *columns);
    if (!columns)
        return error_no_memory(command->err);
    for (size_t i = 0; i < statement->n_index_params; i++)
        if (read_element(command, table, statement->index_params[i]->index_elem, index->layout,
                         &columns[i]) != 0 ||
            define_check_key_column(command, &table->columns[columns[i].column]) != 0)
            return -1;
    for (size_t i = 0; i < statement->n_index_including_params; i++)
        if (read_element(command, table, statement->index_including_params[i]->index_elem, index->layout,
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
    if (statement->where_clause)
        return command_refuse(command, -1, "a partial index");
    struct index *index = arena_array(&command->arena, 1, sizeof *index);
    if (!index)
        return error_no_memory(command->err);
    if (read_layout(command, statement, &index->layout) != 0 ||
        read_columns(command, table, statement, index) != 0)
        return -1;
    index->unique = statement->unique;
    index->name = statement->idxname[0] ? statement->idxname : name_index(command, table, statement);
    if (!index->name)
        return -1;
    if (names_find_in(command->catalog, table->schema, index->name).table)
        return define_name_taken(command, index->name, statement->if_not_exists);
    changes_add(changes, (struct change){CHANGE_CREATE_INDEX, .index = index, .table_id = table->id,
                                         .basis = change_basis(table)});
    return 0;
}

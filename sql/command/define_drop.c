/* DROP SCHEMA, DROP TABLE and DROP INDEX. A statement drops all that it names, or nothing. */
#include "sql/command/definitions.h"

enum { DROP_MAX_NAMES = 10000 };

/* A name may be given twice. */
static void add_once(struct buffer *changes, struct change change)
{
    const struct change *earlier = (const struct change *)changes->data;
    for (size_t i = 0; i < changes->size / sizeof change; i++)
        if (earlier[i].kind == change.kind && earlier[i].table_id == change.table_id &&
            earlier[i].index_id == change.index_id &&
            (!change.schema || strcmp(earlier[i].schema, change.schema) == 0))
            return;
    changes_add(changes, change);
}

static int skip_or_fail(struct command *command, const PgQuery__DropStmt *statement, const char *sqlstate,
                        const char *kind, const char *name)
{
    if (!statement->missing_ok)
        return error_set(command->err, sqlstate, NULL, "%s \"%s\" does not exist", kind, name);
    error_describe(command->notice, "00000", NULL, "%s \"%s\" does not exist, skipping", kind, name);
    return 0;
}

static int drop_schema(struct command *command, const PgQuery__DropStmt *statement, const char *name,
                       struct buffer *changes)
{
    if (names_is_system_schema(name))
        return error_set(command->err, "2BP01", NULL,
                         "cannot drop schema %s because it is required by the database system", name);
    if (!catalog_has_schema(command->catalog, name))
        return skip_or_fail(command, statement, "3F000", "schema", name);
    bool cascade = statement->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE;
    for (size_t i = 0; cascade && i < catalog_table_count(command->catalog); i++) {
        const struct table *table = catalog_table_at(command->catalog, i);
        if (strcmp(table->schema, name) == 0)
            add_once(changes, (struct change){CHANGE_DROP_TABLE, .table_id = table->id});
    }
    add_once(changes, (struct change){CHANGE_DROP_SCHEMA, name});
    return 0;
}

static int drop_relation(struct command *command, const PgQuery__DropStmt *statement,
                         const PgQuery__List *parts, struct buffer *changes)
{
    const char *words[3] = {0};
    if (parts->n_items > COUNT_OF(words))
        return error_set(command->err, "42601", NULL, "improper relation name (too many dotted names)");
    for (size_t i = 0; i < parts->n_items; i++)
        words[COUNT_OF(words) - parts->n_items + i] = parts->items[i]->string->sval;
    struct relation_name name = {words[0], words[1], words[2]};
    struct relation relation;
    if (names_find(command, name, &relation) != 0)
        return error_is(command->err, "3F000")
                   ? skip_or_fail(command, statement, "3F000", "schema", name.schema)
                   : -1;

    bool index = statement->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX;
    if (!relation.table)
        return skip_or_fail(command, statement, index ? "42704" : "42P01", index ? "index" : "table",
                            name.name);
    if (index != (relation.index != NULL))
        return error_set(command->err, "42809",
                         index ? "Use DROP TABLE to remove a table." : "Use DROP INDEX to remove an index.",
                         "\"%s\" is not %s", name.name, index ? "an index" : "a table");
    if (relation.index == &relation.table->key)
        return error_set(command->err, "2BP01", NULL,
                         "cannot drop index %s because constraint %s on table %s requires it", name.name,
                         name.name, relation.table->name);
    add_once(changes,
             (struct change){index ? CHANGE_DROP_INDEX : CHANGE_DROP_TABLE, .table_id = relation.table->id,
                             .index_id = index ? relation.index->id : 0});
    return 0;
}

int define_drop(struct command *command, const PgQuery__DropStmt *statement, struct buffer *changes)
{
    if (statement->n_objects > DROP_MAX_NAMES)
        return error_set(command->err, "54000", NULL, "DROP can take at most %d names", DROP_MAX_NAMES);
    for (size_t i = 0; i < statement->n_objects; i++) {
        const PgQuery__Node *object = statement->objects[i];
        int status = statement->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA
                         ? drop_schema(command, statement, object->string->sval, changes)
                         : drop_relation(command, statement, object->list, changes);
        if (status != 0)
            return -1;
    }
    return 0;
}

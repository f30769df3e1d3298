/* DROP SCHEMA, TABLE, VIEW, INDEX and TYPE. A statement drops all that it names, or nothing. */
#include "sql/command/definitions.h"

enum { DROP_MAX_NAMES = 10000 };

/* A name may be given twice. */
static void add_once(struct buffer *changes, struct change change)
{
    const struct change *earlier = (const struct change *)changes->data;
    for (size_t i = 0; i < changes->size / sizeof change; i++)
        if (earlier[i].kind == change.kind && earlier[i].table_id == change.table_id &&
            earlier[i].index_id == change.index_id && earlier[i].type == change.type &&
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
    size_t count;
    const struct declared_type *types = catalog_types(command->catalog, &count);
    for (size_t i = 0; cascade && i < count; i++)
        if (strcmp(types[i].schema, name) == 0)
            add_once(changes, (struct change){CHANGE_DROP_TYPE, name, .type = types[i].type});
    add_once(changes, (struct change){CHANGE_DROP_SCHEMA, name});
    return 0;
}

static int drop_relation(struct command *command, const PgQuery__DropStmt *statement,
                         const PgQuery__List *parts, struct buffer *changes)
{
    struct relation_name name;
    if (names_of_parts(command, parts->items, parts->n_items, &name) != 0)
        return -1;
    struct relation relation;
    if (names_find(command, name, &relation) != 0)
        return error_is(command->err, "3F000")
                   ? skip_or_fail(command, statement, "3F000", "schema", name.schema)
                   : -1;

    bool index = statement->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX;
    const char *wanted = index                                                          ? "index"
                         : statement->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW ? "view"
                                                                                        : "table";
    if (!relation.table)
        return skip_or_fail(command, statement, index ? "42704" : "42P01", wanted, name.name);
    if (strcmp(wanted, relation.index ? "index" : table_is_view(relation.table) ? "view" : "table") != 0)
        return error_set(command->err, "42809",
                         relation.index                  ? "Use DROP INDEX to remove an index."
                         : table_is_view(relation.table) ? "Use DROP VIEW to remove a view."
                                                         : "Use DROP TABLE to remove a table.",
                         "\"%s\" is not %s %s", name.name, index ? "an" : "a", wanted);
    if (relation.index == &relation.table->key)
        return error_set(command->err, "2BP01", NULL,
                         "cannot drop index %s because constraint %s on table %s requires it", name.name,
                         name.name, relation.table->name);
    add_once(changes,
             (struct change){index ? CHANGE_DROP_INDEX : CHANGE_DROP_TABLE, .table_id = relation.table->id,
                             .index_id = index ? relation.index->id : 0});
    return 0;
}

/* CASCADE drops no columns, so a type that one has is refused all the same. */
static int drop_type(struct command *command, const PgQuery__DropStmt *statement,
                     const PgQuery__TypeName *type, struct buffer *changes)
{
    const struct environment *environment = command->environment;
    struct relation_name name;
    if (names_of_parts(command, type->names, type->n_names, &name) != 0)
        return -1;
    if (type->n_array_bounds > 0 || name.database || (!name.schema && type_by_name(name.name)))
        return command_refuse(command, type->location, "dropping this type");
    if (name.schema && !catalog_has_schema(command->catalog, name.schema))
        return skip_or_fail(command, statement, "3F000", "schema", name.schema);
    for (size_t i = 0; i < (name.schema ? 1 : environment->search_path_count); i++) {
        const char *schema = name.schema ? name.schema : environment->search_path[i];
        const struct type *found = catalog_find_type(command->catalog, schema, name.name);
        if (found) {
            add_once(changes, (struct change){CHANGE_DROP_TYPE, schema, .type = found});
            return 0;
        }
    }
    return skip_or_fail(command, statement, "42704", "type", name.name);
}

int define_drop(struct command *command, const PgQuery__DropStmt *statement, struct buffer *changes)
{
    if (statement->n_objects > DROP_MAX_NAMES)
        return error_set(command->err, "54000", NULL, "DROP can take at most %d names", DROP_MAX_NAMES);
    for (size_t i = 0; i < statement->n_objects; i++) {
        const PgQuery__Node *object = statement->objects[i];
        int status = statement->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA
                         ? drop_schema(command, statement, object->string->sval, changes)
                     : statement->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_TYPE
                         ? drop_type(command, statement, object->type_name, changes)
                         : drop_relation(command, statement, object->list, changes);
        if (status != 0)
            return -1;
    }
    return define_drop_dependents(command, NULL, NULL, statement->behavior, changes);
}

/* The changes of transaction.h that concern whole schemas, tables and indexes. */
#include "storage/table/state.h"

static int check_name(const char *name, struct error *err)
{
    if (strlen(name) > NAME_MAX_BYTES)
        return error_set(err, "42622", NULL, "name \"%s\" is longer than %d bytes", name, NAME_MAX_BYTES);
    return 0;
}

static int check_schema(const struct catalog *catalog, const char *name, struct error *err)
{
    if (!catalog_has_schema(catalog, name))
        return error_set(err, "3F000", NULL, "schema \"%s\" does not exist", name);
    return 0;
}

static int name_is_taken(const char *name, struct error *err)
{
    return error_set(err, "42P07", NULL, "relation \"%s\" already exists", name);
}

static int check_new_relation(const struct catalog *catalog, const char *schema, const char *name,
                              struct error *err)
{
    if (catalog_find_table(catalog, schema, name) || catalog_find_index(catalog, schema, name, NULL))
        return name_is_taken(name, err);
    return check_name(name, err);
}

int table_check_new_names(const struct catalog *catalog, const struct table *table,
                          const struct table *wanted, struct error *err)
{
    const char *key_name = wanted->key.name;
    if (strcmp(wanted->name, table->name) != 0 &&
        check_new_relation(catalog, table->schema, wanted->name, err) != 0)
        return -1;
    return key_name && (!table->key.name || strcmp(key_name, table->key.name) != 0)
               ? check_new_relation(catalog, table->schema, key_name, err)
               : 0;
}

int table_check_columns(const struct table *table, struct error *err)
{
    if (table->column_count > TABLE_MAX_COLUMNS)
        return error_set(err, "54011", NULL, "tables can have at most %d columns", TABLE_MAX_COLUMNS);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        if (check_name(name, err) != 0)
            return -1;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(table->columns[earlier].name, name) == 0)
                return error_set(err, "42701", NULL, "column \"%s\" specified more than once", name);
    }
    return 0;
}

static int check_index_columns(const struct table *table, const struct index *index, struct error *err)
{
    if (index->column_count > KEY_MAX_COLUMNS)
        return error_set(err, "54011", NULL, "cannot use more than %d columns in an index", KEY_MAX_COLUMNS);
    for (size_t i = 0; i < index->column_count; i++)
        if (index->columns[i].column >= table->column_count)
            return error_set(err, "42703", NULL, "table \"%s\" has no column number %d", table->name,
                             index->columns[i].column + 1);
    return 0;
}

static int check_key(const struct catalog *catalog, const struct table *table, struct error *err)
{
    const struct index *key = &table->key;
    if (check_index_columns(table, key, err) != 0)
        return -1;
    for (size_t i = 0; i < key->column_count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (key->columns[earlier].column == key->columns[i].column)
                return error_set(err, "42701", NULL, "column \"%s\" appears twice in primary key constraint",
                                 table->columns[key->columns[i].column].name);
    if (key->column_count == 0 || !key->name)
        return 0;
    if (strcmp(key->name, table->name) == 0)
        return name_is_taken(key->name, err);
    return check_new_relation(catalog, table->schema, key->name, err);
}

int transaction_create_schema(struct transaction *transaction, const char *name, struct error *err)
{
    if (catalog_has_schema(transaction_catalog(transaction), name))
        return error_set(err, "42P06", NULL, "schema \"%s\" already exists", name);
    if (check_name(name, err) != 0)
        return -1;
    return records_add_schema(transaction->records, transaction_writer(transaction, err), name);
}

int transaction_drop_schema(struct transaction *transaction, const char *name, struct error *err)
{
    const struct catalog *catalog = transaction_catalog(transaction);
    if (check_schema(catalog, name, err) != 0)
        return -1;
    for (size_t i = 0; i < catalog_table_count(catalog); i++)
        if (strcmp(catalog_table_at(catalog, i)->schema, name) == 0)
            return error_set(err, "2BP01", "Drop its tables first.",
                             "cannot drop schema %s because other objects depend on it", name);
    size_t count;
    for (const struct declared_type *declared = catalog_types(catalog, &count); count > 0;
         count--, declared++)
        if (strcmp(declared->schema, name) == 0)
            return error_set(err, "2BP01", "Drop its types first.",
                             "cannot drop schema %s because other objects depend on it", name);
    return records_drop_schema(transaction->records, transaction_writer(transaction, err), name);
}

int transaction_create_type(struct transaction *transaction, const char *schema, const struct type *type,
                            struct error *err)
{
    const struct catalog *catalog = transaction_catalog(transaction);
    if (check_schema(catalog, schema, err) != 0 || check_name(type->name, err) != 0)
        return -1;
    if (catalog_find_type(catalog, schema, type->name) || catalog_find_table(catalog, schema, type->name))
        return error_set(err, "42710", NULL, "type \"%s\" already exists", type->name);
    return records_add_type(transaction->records, transaction_writer(transaction, err), schema, type);
}

static bool is_column_type(const struct catalog *catalog, const struct type *type)
{
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const struct table *table = catalog_table_at(catalog, i);
        for (size_t k = 0; k < table->column_count; k++)
            if (table->columns[k].type == type || table->columns[k].type->element == type)
                return true;
    }
    return false;
}

int transaction_drop_type(struct transaction *transaction, const char *schema, const struct type *type,
                          struct error *err)
{
    const struct catalog *catalog = transaction_catalog(transaction);
    if (catalog_find_type(catalog, schema, type->name) != type)
        return error_set(err, "42704", NULL, "type \"%s\" does not exist", type->name);
    /* Declarations that are alike in several schemas are one type, which needs only one of them. */
    size_t count, alike = 0;
    for (const struct declared_type *declared = catalog_types(catalog, &count); count > 0;
         count--, declared++)
        alike += declared->type == type;
    if (alike == 1 && is_column_type(catalog, type))
        return error_set(err, "2BP01", "Drop the columns that have it first.",
                         "cannot drop type %s because other objects depend on it", type->name);
    return records_drop_type(transaction->records, transaction_writer(transaction, err), schema, type);
}

/* Empty shards under a new id. The caller releases the result. */
static struct contents *create_contents(struct transaction *transaction, bool hashed, int copies)
{
    struct writer *writer = &transaction->writer;
    uint32_t id;
    if (records_take_id(transaction->records, writer, &id) != 0)
        return NULL;
    struct contents *contents = contents_create(writer, id, hashed);
    if (contents && records_reset_shards(transaction->records, writer, contents, copies) != 0) {
        object_release(writer->history, &contents->object);
        return NULL;
    }
    return contents;
}

int transaction_create_table(struct transaction *transaction, const struct table *table, struct error *err)
{
    const struct catalog *catalog = transaction_catalog(transaction);
    if (check_schema(catalog, table->schema, err) != 0 ||
        check_new_relation(catalog, table->schema, table->name, err) != 0 ||
        table_check_columns(table, err) != 0 || check_key(catalog, table, err) != 0)
        return -1;

    struct writer *writer = transaction_writer(transaction, err);
    bool hashed = table->key.layout == LAYOUT_HASHED && table->key.column_count > 0;
    struct access access = {.contents = create_contents(transaction, hashed, table->copies)};
    if (!access.contents)
        return -1;
    struct table created = *table;
    created.id = access.contents->id;
    created.key.access = &access;
    created.index_count = created.filling_count = 0;
    bool failed = records_take_id(transaction->records, writer, &created.key.id) != 0 ||
                  contents_block(writer, access.contents, NULL) != 0 ||
                  records_put_table(transaction->records, writer, &created) != 0;
    object_release(writer->history, &access.contents->object);
    for (size_t i = 0; !failed && i < table->index_count; i++)
        failed = transaction_create_index(transaction,
                                          catalog_table_by_id(transaction_catalog(transaction), created.id),
                                          &table->indexes[i], err) != 0 ||
                 index_make_ready(transaction,
                                  catalog_table_by_id(transaction_catalog(transaction), created.id)) != 0;
    return failed ? -1 : 0;
}

static int check_new_index(const struct catalog *catalog, const struct table *table,
                           const struct index *index, struct error *err)
{
    if (index->column_count == 0)
        return error_set(err, "42P17", NULL, "must specify at least one column");
    if (table_all_index_count(table) == TABLE_MAX_INDEXES)
        return error_set(err, "54000", NULL, "tables can have at most %d indexes", TABLE_MAX_INDEXES);
    if (check_new_relation(catalog, table->schema, index->name, err) != 0)
        return -1;
    return check_index_columns(table, index, err);
}

int transaction_create_index(struct transaction *transaction, const struct table *table,
                             const struct index *index, struct error *err)
{
    if (check_new_index(transaction_catalog(transaction), table, index, err) != 0)
        return -1;
    struct writer *writer = transaction_writer(transaction, err);
    struct access access = {.contents =
                                create_contents(transaction, index->layout == LAYOUT_HASHED, table->copies)};
    if (!access.contents)
        return -1;
    struct index indexes[TABLE_MAX_INDEXES];
    size_t count = table_all_index_count(table);
    memcpy(indexes, table->indexes, count * sizeof *indexes);
    indexes[count] = *index;
    indexes[count].id = access.contents->id;
    indexes[count].access = &access;
    struct table changed = *table;
    changed.indexes = indexes;
    changed.filling_count++;
    int result = records_put_table(transaction->records, writer, &changed);
    object_release(writer->history, &access.contents->object);
    return result;
}

int index_make_ready(struct transaction *transaction, const struct table *table)
{
    struct table changed = *table;
    changed.index_count++;
    changed.filling_count--;
    return records_put_table(transaction->records, &transaction->writer, &changed);
}

int transaction_drop_table(struct transaction *transaction, const struct table *table, struct error *err)
{
    struct writer *writer = transaction_begin_overdraft(transaction, err);
    return transaction_end_overdraft(writer, records_drop_table(transaction->records, writer, table));
}

int transaction_drop_index(struct transaction *transaction, const struct table *table,
                           const struct index *index, struct error *err)
{
    if (index->id == table->key.id)
        return error_set(err, "2BP01", NULL,
                         "cannot drop index %s because constraint %s on table %s requires it", index->name,
                         index->name, table->name);
    struct index indexes[TABLE_MAX_INDEXES];
    struct table changed = *table;
    changed.indexes = indexes;
    size_t kept = 0;
    for (size_t i = 0; i < table_all_index_count(table); i++) {
        if (table->indexes[i].id != index->id)
            indexes[kept++] = table->indexes[i];
        else if (i < table->index_count)
            changed.index_count--;
        else
            changed.filling_count--;
    }
    struct writer *writer = transaction_begin_overdraft(transaction, err);
    int result = records_forget_contents(transaction->records, writer, index->access->contents);
    if (result == 0)
        result = records_put_table(transaction->records, writer, &changed);
    return transaction_end_overdraft(writer, result);
}

int transaction_truncate(struct transaction *transaction, const struct table *table, struct error *err)
{
    if (transaction_settle(transaction, err) != 0)
        return -1;
    struct writer *writer = transaction_begin_overdraft(transaction, err);
    int result = 0;
    for (size_t i = 0; result == 0 && i <= table_all_index_count(table); i++)
        result = records_reset_shards(transaction->records, writer,
                                      table_index_at(table, i)->access->contents, table->copies);
    return transaction_end_overdraft(writer, result);
}

bool transaction_is_blocked(const struct table *table)
{
    return ((const struct blockade *)chain_newest(&table->key.access->contents->blockades))->blocked;
}

int transaction_block_table(struct transaction *transaction, const struct table *table, const char *reason,
                            struct error *err)
{
    if (transaction_settle(transaction, err) != 0)
        return -1;
    struct writer *writer = transaction_begin_overdraft(transaction, err);
    return transaction_end_overdraft(
        writer, records_block(transaction->records, writer, table->key.access->contents, reason));
}

#include "clone/endpoint.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static const struct {
    const char *scheme;
    struct endpoint *(*open)(const struct location *location, struct error *err);
} schemes[] = {
    {"postgres", postgres_open},
    {"postgresql", postgres_open},
    {"ectype", ectype_open},
    {"mysql", mysql_endpoint_open},
    {"mariadb", mysql_endpoint_open},
    {"sqlserver", sql_server_open},
    {"file", files_open},
    {"s3", stored_open},
    {"hdfs", stored_open},
    {"kafka", topics_open},
    {"log", topics_open},
};

struct endpoint *endpoint_open(const struct location *location, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strcmp(location->scheme, schemes[i].scheme) == 0)
            return schemes[i].open(location, err);
    error_describe(err, "22023",
                   "The schemes are postgres, mysql, sqlserver, ectype, kafka, log, file, s3 and hdfs.",
                   "unknown scheme %s://", location->scheme);
    return NULL;
}

struct endpoint *endpoint_create(size_t size, const struct endpoint_methods *methods,
                                 const struct location *location, struct error *err)
{
    struct endpoint *endpoint = calloc(1, size);
    if (endpoint)
        *endpoint = (struct endpoint){methods, *location};
    else
        error_no_memory(err);
    return endpoint;
}

void endpoint_close(struct endpoint *endpoint)
{
    if (!endpoint)
        return;
    if (endpoint->methods->close)
        endpoint->methods->close(endpoint);
    arena_free(&endpoint->arena);
    free(endpoint);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text ? text : "", text ? strlen(text) : 0, seed);
}

struct staged_name load_staged_name(const struct table_load *load, const char *role)
{
    struct staged_name name;
    snprintf(name.text, sizeof name.text, "ectype_%s_%016" PRIx64, role, hash_text(load->name, 0));
    return name;
}

int load_refuse_foreign(const struct table_load *load, struct error *err)
{
    return error_set(err, "42809", "Drop it first, or choose another name.",
                     "the replica has a table \"%s\" that replication did not make", load->name);
}

static uint64_t hash_index(const struct clone_index *index, uint64_t hash)
{
    for (size_t i = 0; i < index->column_count; i++)
        hash = hash_text("column", hash + 2 * index->columns[i].column + index->columns[i].descending);
    return hash_text(index->own_text, hash_text(index->name, hash + index->unique));
}

uint64_t table_fingerprint(const struct clone_table *table)
{
    uint64_t hash = hash_index(&table->key, hash_text(table->name, hash_text(table->schema, 0)));
    for (const struct clone_column *c = table->columns; c < table->columns + table->column_count; c++) {
        hash = hash_text(c->name, hash + c->type->oid);
        hash = hash_text(c->collation, hash + 2 * (uint64_t)c->typmod + c->not_null);
    }
    for (size_t i = 0; i < table->index_count; i++)
        hash = hash_index(&table->indexes[i], hash);
    return hash;
}

/* ingest/format/connect_schema.h: the schemas that Kafka Connect's JSON converter puts in every message. They
 * are most of its bytes and seldom change, so each is parsed once and then known by its bytes. */
#pragma once

#include "ingest/format/event.h"

enum { RECORD_MAX_FIELDS = 4096, SCHEMA_MAX_BYTES = 4 << 20, SCHEMA_CACHE_ENTRIES = 4 };

/* A field without a value, and those inside it if it is a struct. */
struct connect_schema {
    struct field field;
    struct connect_schema *members;
    size_t member_count;
    uint64_t hash; /* of a whole schema's text; never 0 */
};

/* Zeroed, it is empty. */
struct schema_cache {
    struct cached_schema {
        struct slice text;
        struct connect_schema schema;
        struct arena arena;
    } entries[SCHEMA_CACHE_ENTRIES];
    size_t next_victim;
};

void schema_cache_free(struct schema_cache *cache);

/* Reads the object that is next in `json`. The schema is valid until the next call. */
int schema_cache_read(struct schema_cache *cache, struct json *json, const struct connect_schema **schema,
                      struct error *err);

/* NULL if there is none, or if `schema` is NULL. `guess` is its likely place. */
const struct connect_schema *schema_member(const struct connect_schema *schema, struct slice name,
                                           size_t guess);

/* Gives the record's fields their wire types. `schema` may be NULL. */
void schema_describe_record(const struct connect_schema *schema, struct record *record);

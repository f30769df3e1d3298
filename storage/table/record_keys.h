/* storage/table/record_keys.h: the kinds of records, for records.c, which makes them, and adopt.c. */
#pragma once

#include "storage/table/records.h"

/* A record's key begins with its kind. Whatever a table's record needs sorts before it. */
enum record_kind {
    RECORD_BLOCKADE = 'b', /* table id, or 0 for the store -> reason */
    RECORD_ENUM = 'e',     /* schema, zero byte, name -> OID, definition */
    RECORD_FILL = 'f',     /* index id -> position */
    RECORD_SHARDS = 'h',   /* table or index id -> layout.h */
    RECORD_NEXT_ID = 'n',  /* -> id */
    RECORD_SCHEMA = 's',   /* name -> nothing */
    RECORD_TABLE = 't',    /* id -> count and ids of its contents, table_record.h */
};

struct record_key {
    uint8_t bytes[2 * (1 + NAME_MAX_BYTES)];
    size_t size;
};

static inline struct record_key id_key(enum record_kind kind, uint32_t id)
{
    struct record_key key = {{(uint8_t)kind}, 1 + sizeof id};
    store_be32(key.bytes + 1, id);
    return key;
}

/* Empty if there is no such record. */
struct slice record_get(const struct records *records, struct record_key key, struct arena *arena);
/* Puts the record, or drops it if `value` is NULL, and changes nothing that is decoded. */
int record_change(struct records *records, struct writer *writer, struct slice key,
                  const struct slice *value);
/* `contents` are those that the record names. */
int record_put_table(struct records *records, struct writer *writer, struct slice record,
                     struct contents *const *contents, size_t count);

#include "storage/table/access.h"

#include <stdio.h>

static void destroy_contents(struct history *history, struct object *object)
{
    struct contents *contents = (struct contents *)object;
    object_release(history, chain_newest(&contents->shard_maps));
    object_release(history, chain_newest(&contents->blockades));
    history_deallocate(history, contents, sizeof *contents);
}

struct contents *contents_create(struct writer *writer, uint32_t id, bool hashed)
{
    struct contents *contents =
        object_create(writer->history, sizeof *contents, destroy_contents, writer->err);
    if (contents) {
        contents->id = id;
        contents->hashed = hashed;
    }
    return contents;
}

static void destroy_blockade(struct history *history, struct object *object)
{
    history_deallocate(history, object, sizeof(struct blockade));
}

int contents_block(struct writer *writer, struct contents *contents, const char *reason)
{
    struct blockade *blockade =
        object_create(writer->history, sizeof *blockade, destroy_blockade, writer->err);
    if (!blockade)
        return -1;
    blockade->blocked = reason != NULL;
    if (reason) {
        struct error cut; /* It cuts long text between characters. */
        error_describe(&cut, "55000", NULL, "%s", reason);
        snprintf(blockade->reason, sizeof blockade->reason, "%s", cut.message);
    }
    return chain_replace_object(writer->history, &contents->object, &contents->blockades, &blockade->object,
                                writer->err);
}

void access_write_key(const struct access *access, const struct value *row, struct buffer *key)
{
    buffer_clear(key);
    if (access->contents->hashed)
        buffer_append_be32(key, 0);
    row_write_key(&access->format, row, key);
    if (access->contents->hashed && !key->failed)
        store_be32(key->data, hash_of(access_bare_key(access, buffer_slice(key))));
}

bool access_read_entry(const struct access *access, const bool *wanted, struct slice key, struct slice value,
                       struct value *row, struct arena *arena)
{
    struct row_reader reader = row_reader_of(&access->format, wanted);
    if (!row_read_key(&reader, access_bare_key(access, key).data, row, arena))
        return false;
    row_read_value(&reader, value, row);
    return true;
}

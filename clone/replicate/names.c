#include "clone/replicate/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

/* Eight keys and their values then fit in the 1,024 bytes of a key in S3, unless the names are long too. */
enum { MAX_NAME_BYTES = 64 };

void path_append_name(struct buffer *out, const char *name)
{
    size_t start = out->size;
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        bool is_first = at == (const uint8_t *)name;
        if (out->size - start >= MAX_NAME_BYTES) {
            buffer_printf(out, "~%016" PRIx64, (uint64_t)XXH3_64bits(name, strlen(name)));
            return;
        }
        bool is_plain =
            *at < 0x80 && (isalnum(*at) || *at == '-' || (!is_first && (*at == '_' || *at == '.')));
        if (is_plain && !(is_first && path_is_of_event(name)))
            buffer_append_byte(out, *at);
        else
            buffer_printf(out, "%%%02X", *at);
    }
}

void path_append_partition(struct buffer *out, const struct replica_manifest *manifest,
                           const struct partition *partition)
{
    for (size_t i = 0; i < manifest->key_count; i++) {
        path_append_name(out, manifest->table.columns[manifest->keys[i]].name);
        buffer_append_byte(out, '=');
        if (partition->values[i])
            path_append_name(out, partition->values[i]);
        else
            buffer_append_string(out, "__HIVE_DEFAULT_PARTITION__");
        buffer_append_byte(out, '/');
    }
}

bool path_is_of_event(const char *path)
{
    static const char pattern[] = "ct?-########T######.###Z-********";
    for (const char *wanted = pattern; *wanted; wanted++, path++) {
        bool matches = *wanted == '?'   ? *path == 't' || *path == 'p'
                       : *wanted == '#' ? isdigit((unsigned char)*path)
                       : *wanted == '*' ? isalnum((unsigned char)*path)
                                        : *path == *wanted;
        if (!matches)
            return false;
    }
    return *path == '\0' || *path == '/';
}

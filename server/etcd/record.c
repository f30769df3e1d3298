#include "server/etcd/record.h"

#include "base/reader.h"

#include <xxhash.h>

enum { FORMAT_VERSION = 1, CHECKSUM_BYTES = 8 };

static const char damaged[] = "is damaged";

static void put_name(const char *name, struct buffer *out)
{
    buffer_append(out, name, strnlen(name, MEMBER_NAME_BYTES - 1));
    buffer_append_byte(out, 0);
}

static void put_member(const struct member *member, struct buffer *out)
{
    buffer_append_be64(out, member->id);
    put_name(member->name, out);
    put_name(member->sql_address, out);
    put_name(member->http_address, out);
    buffer_append_byte(out, member->draining);
}

static void seal(struct buffer *out)
{
    buffer_append_be64(out, XXH3_64bits(out->data, out->size));
}

void record_write_member(const struct member *member, struct buffer *out)
{
    buffer_clear(out);
    buffer_append_byte(out, FORMAT_VERSION);
    put_member(member, out);
    seal(out);
}

void record_write_view(const struct cluster_view *view, struct buffer *out)
{
    buffer_clear(out);
    buffer_append_byte(out, FORMAT_VERSION);
    buffer_append_be64(out, view->number);
    buffer_append_byte(out, view->retry);
    buffer_append_be32(out, view->copies);
    buffer_append_be16(out, (uint16_t)view->count);
    for (size_t i = 0; i < view->count; i++)
        put_member(&view->members[i], out);
    seal(out);
}

static const char *unseal(struct slice record, struct reader *fields)
{
    if (record.size <= CHECKSUM_BYTES)
        return damaged;
    size_t size = record.size - CHECKSUM_BYTES;
    if (XXH3_64bits(record.data, size) != load_be64(record.data + size))
        return damaged;
    *fields = reader_of(slice_of(record.data, size));
    return reader_byte(fields) == FORMAT_VERSION ? NULL : "was written by another version of ectype";
}

static void take_name(struct reader *fields, char name[MEMBER_NAME_BYTES])
{
    const char *text = reader_string(fields);
    size_t size = strlen(text);
    if (size < MEMBER_NAME_BYTES)
        memcpy(name, text, size + 1);
    else
        fields->failed = true;
}

static void take_member(struct reader *fields, struct member *member)
{
    memset(member, 0, sizeof *member);
    member->id = reader_be64(fields);
    take_name(fields, member->name);
    take_name(fields, member->sql_address);
    take_name(fields, member->http_address);
    member->draining = reader_byte(fields);
    fields->failed |= member->id == 0;
}

const char *record_read_member(struct slice record, struct member *member)
{
    struct reader fields;
    const char *problem = unseal(record, &fields);
    if (problem)
        return problem;
    take_member(&fields, member);
    return reader_finished(&fields) ? NULL : damaged;
}

const char *record_read_view(struct slice record, struct cluster_view *view)
{
    struct reader fields;
    const char *problem = unseal(record, &fields);
    if (problem)
        return problem;
    memset(view, 0, sizeof *view);
    view->number = reader_be64(&fields);
    view->retry = reader_byte(&fields);
    view->copies = reader_be32(&fields);
    view->count = reader_be16(&fields);
    if (view->number == 0 || view->count > CLUSTER_MAX_MEMBERS)
        return damaged;
    for (size_t i = 0; i < view->count; i++)
        take_member(&fields, &view->members[i]);
    return reader_finished(&fields) ? NULL : damaged;
}

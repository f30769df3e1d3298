/*   request  remedy, table id; or 0, a control record after its size, the basis of its rows and of each
 * change outcome  whether it failed, the line at fault, the error or else the notice */
#include "ingest/shared/errand.h"

#include "base/reader.h"

#include <stdio.h>
#include <stdlib.h>

struct errand {
    struct request request;
    void *ticket;
    struct error err, notice;
    struct arena arena;
};

static void write_error(struct buffer *out, const struct error *err)
{
    const char *texts[] = {err->sqlstate, err->message, err->hint, err->context};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append(out, texts[i], strlen(texts[i]) + 1);
}

static void read_error(struct reader *in, struct error *err)
{
    *err = (struct error){0};
    snprintf(err->sqlstate, sizeof err->sqlstate, "%s", reader_string(in));
    snprintf(err->message, sizeof err->message, "%s", reader_string(in));
    snprintf(err->hint, sizeof err->hint, "%s", reader_string(in));
    snprintf(err->context, sizeof err->context, "%s", reader_string(in));
}

static void write_request(struct buffer *out, const struct request *request)
{
    buffer_append_byte(out, (uint8_t)request->remedy);
    if (request->remedy) {
        buffer_append_varint(out, request->stopped_table_id);
        return;
    }
    struct buffer record = {0};
    control_record_encode(&request->record, &record);
    buffer_append_sized(out, buffer_slice(&record));
    out->failed |= record.failed;
    buffer_free(&record);
    buffer_append_varint(out, request->record.rows.basis);
    for (size_t i = 0; i < request->record.change_count; i++)
        buffer_append_varint(out, request->record.changes[i].basis);
}

static bool read_request(struct slice bytes, struct errand *errand)
{
    struct request *request = &errand->request;
    struct reader in = reader_of(bytes);
    request->remedy = (enum remedy)reader_byte(&in);
    if (request->remedy) {
        request->stopped_table_id = (uint32_t)reader_varint(&in);
        return reader_finished(&in);
    }
    if (!control_record_decode(reader_sized(&in), &errand->arena, &request->record))
        return false;
    request->record.rows.basis = (uint32_t)reader_varint(&in);
    for (size_t i = 0; i < request->record.change_count; i++)
        ((struct change *)request->record.changes)[i].basis = (uint32_t)reader_varint(&in);
    return reader_finished(&in);
}

int errand_send(const struct epoch_sink *sink, struct request *request)
{
    struct buffer bytes = {0}, reply = {0};
    write_request(&bytes, request);
    request->status = bytes.failed ? error_no_memory(request->err)
                                   : sink->call(sink->self, buffer_slice(&bytes), &reply, request->err);
    if (request->status == 0) {
        struct reader in = reader_of(buffer_slice(&reply));
        struct error told;
        request->status = reader_byte(&in) ? -1 : 0;
        request->failed_line = reader_varint(&in);
        read_error(&in, &told);
        if (!reader_finished(&in))
            request->status = error_set(request->err, "40003", NULL, "the sequencer's reply cannot be read");
        else if (request->status != 0)
            *request->err = told;
        else if (request->notice && told.sqlstate[0])
            *request->notice = told;
    }
    buffer_free(&bytes);
    buffer_free(&reply);
    return request->status;
}

struct request *errand_take(const struct epoch_sink *sink)
{
    struct slice bytes;
    for (void *ticket; (ticket = sink->take_request(sink->self, &bytes));) {
        struct errand *errand = calloc(1, sizeof *errand);
        if (!errand) {
            sink->answer(sink->self, ticket, slice_of("", 0));
            continue;
        }
        errand->ticket = ticket;
        errand->request = (struct request){.err = &errand->err, .notice = &errand->notice};
        if (read_request(bytes, errand))
            return &errand->request;
        errand->request.status =
            error_set(&errand->err, "08P01", NULL, "the sequencer cannot read the request");
        errand_finish(sink, &errand->request);
    }
    return NULL;
}

void errand_finish(const struct epoch_sink *sink, struct request *request)
{
    struct errand *errand = (struct errand *)request;
    uint8_t space[sizeof(struct error) + 2 * (size_t)VARINT_MAX_BYTES];
    struct buffer reply = buffer_over(space, sizeof space);
    buffer_append_byte(&reply, request->status != 0);
    buffer_append_varint(&reply, request->failed_line);
    write_error(&reply, request->status != 0 ? &errand->err : &errand->notice);
    sink->answer(sink->self, errand->ticket, buffer_slice(&reply));
    buffer_free(&reply);
    arena_free(&errand->arena);
    free(errand);
}

/* Turns what portals yield into messages. */
#include "server/pgwire/steps.h"

#include "server/pgwire/data_row.h"
#include "server/pgwire/reply.h"

int results_begin(struct wire *wire, uint64_t max_rows, struct error *err)
{
    if (portal_begin(wire->portal, max_rows, err) != 0)
        return -1;
    const struct copy_out *copy = portal_description(wire->portal)->copy;
    if (copy)
        reply_copy_out(&wire->output, copy);
    return 0;
}

enum wire_status results_next_statement(struct wire *wire)
{
    struct error err;
    int found = session_script_next(wire->session, &wire->portal, &err);
    if (found == 0) {
        wire_sync(wire);
        return WIRE_CONTINUES;
    }
    if (found < 0 || results_begin(wire, 0, &err) != 0)
        return wire_fail(wire, &err);
    const struct description *description = portal_description(wire->portal);
    if (description->returns_rows)
        reply_row_description(&wire->output, description);
    return WIRE_CONTINUES;
}

/* The script's text lies in the input, which is about to move. It keeps that buffer; the input gets another.
 */
static void set_script_text_aside(struct wire *wire)
{
    struct slice unread = wire_unread(wire);
    wire->script_text = wire->input;
    wire->input = (struct buffer){0};
    wire->consumed = 0;
    buffer_append(&wire->input, unread.data, unread.size);
}

static enum wire_status begin_copy(struct wire *wire, size_t column_count)
{
    reply_copy_in(&wire->output, column_count);
    if (wire->in_script && !wire->script_text.data)
        set_script_text_aside(wire);
    if (!wire->input.failed)
        return WIRE_CONTINUES;
    struct error err;
    (void)error_no_memory(&err);
    return wire_die(wire, &err);
}

static enum wire_status end_execution(struct wire *wire, enum portal_status status,
                                      const struct portal_output *output, const struct error *err)
{
    wire->portal = NULL;
    switch (status) {
    case PORTAL_DONE:
        reply_command_complete(&wire->output, output);
        return WIRE_CONTINUES;
    case PORTAL_EMPTY:
        reply_bare(&wire->output, REPLY_EMPTY_QUERY);
        return WIRE_CONTINUES;
    case PORTAL_SUSPENDED:
        reply_bare(&wire->output, REPLY_PORTAL_SUSPENDED);
        return WIRE_CONTINUES;
    case PORTAL_COPY_IN:
        return begin_copy(wire, output->count);
    default:
        return wire_fail(wire, err);
    }
}

static int claim_row(struct wire *wire, const struct value *row, size_t count, struct error *err)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += row[i].size;
    return bytes > WIRE_OUTPUT_BYTES ? wire_claim(&wire->output_claim, bytes, err) : 0;
}

enum wire_status results_produce(struct wire *wire, enum thread_kind thread)
{
    const struct description *description = portal_description(wire->portal);
    const struct format *format = session_format(wire->session);
    const struct copy_out *copy = description->copy; /* The description may end with the statement. */
    size_t rows_start = wire->output.size;
    struct portal_output output;
    struct error err;
    enum portal_status status;
    while ((status = portal_next(wire->portal, thread, &output, &err)) == PORTAL_ROW) {
        if (claim_row(wire, output.row, description->shape->column_count, &err) != 0 ||
            (copy ? reply_copy_row(&wire->output, copy, &output, format, &err)
                  : data_row_append(&wire->output, description, output.row, format, &err)) != 0)
            return wire_fail(wire, &err);
        struct ready_rows ready;
        if (portal_peek_ready(wire->portal, &ready))
            portal_pass_ready(wire->portal, data_rows_append(&wire->output, description, &ready, format,
                                                             rows_start + WIRE_OUTPUT_BYTES));
        if (wire->output.size - rows_start >= WIRE_OUTPUT_BYTES) {
            portal_rows_sent(wire->portal);
            return WIRE_OUTPUT_FULL;
        }
    }
    if (status == PORTAL_RESTART)
        wire->output.size = rows_start;
    if (status == PORTAL_RESTART || status == PORTAL_NEEDS_QUERY_THREAD)
        return WIRE_NEEDS_QUERY_THREAD;
    if (status == PORTAL_NEEDS_COMMAND_THREAD)
        return WIRE_NEEDS_COMMAND_THREAD;
    if (status == PORTAL_DONE && copy)
        reply_copy_done(&wire->output, copy, output.count);
    return end_execution(wire, status, &output, &err);
}

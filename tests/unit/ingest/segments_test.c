/* The embedded log across its segments: appending in turns, reading from any offset, trimming and gaps. */
#include "ingest/log/event_log.h"
#include "ingest/log/topic_file.h"
#include "support.h"

#include <unistd.h>

enum { VALUE_BYTES = 1 << 20, PER_SEGMENT = SEGMENT_BYTES / VALUE_BYTES, COUNT = 3 * PER_SEGMENT + 2 };

static void append(struct topic_appender *appender, int64_t offset)
{
    static uint8_t value[VALUE_BYTES];
    struct error err;
    CHECK_OK(
        topic_appender_add(appender, slice_of(&offset, sizeof offset), slice_of(value, sizeof value), &err),
        err);
}

/* Reads from `from` until something other than a message comes, and claims what and where that is. */
static void check_reading(const struct path *data, int64_t from, enum log_item_kind ending, int64_t end,
                          const char *claim)
{
    struct error err;
    struct log_item item;
    struct event_log *log = embedded_log_open(data->text, &err);
    struct log_topic *topic = log->methods->open_topic(log, "t", NULL, &err);
    CHECK(log->methods->next(log, &item) && item.kind == ITEM_PARTITIONS, claim);
    log->methods->read_from(topic, 0, from);
    int64_t next = from == OFFSET_START ? 0 : from;
    for (; log->methods->next(log, &item) && item.kind == ITEM_MESSAGE; next++)
        CHECK(item.offset == next && slice_equal(item.key, slice_of(&next, sizeof next)), claim);
    CHECK(item.kind == ending && next == end, claim);
    log->methods->close_topic(topic);
    log->methods->destroy(log);
}

int main(void)
{
    struct error err;
    struct path data = scratch_create(), segment;
    struct topic_appender busy, idle;
    CHECK_OK(topic_appender_open(&busy, data.text, "t", &err), err);
    CHECK_OK(topic_appender_open(&idle, data.text, "t", &err), err);
    check_reading(&data, OFFSET_START, ITEM_END, 0, "a topic without segments is empty");
    for (int64_t offset = 0; offset < COUNT; offset++) {
        append(offset == 1 ? &idle : &busy, offset);
        if (offset + 1 == PER_SEGMENT)
            check_reading(&data, PER_SEGMENT, ITEM_END, PER_SEGMENT, "a sealed segment may be the last");
    }
    check_reading(&data, OFFSET_START, ITEM_END, COUNT, "offsets run on across segments");
    check_reading(&data, PER_SEGMENT + 3, ITEM_END, COUNT, "reading may start within a segment");
    check_reading(&data, COUNT + 1, ITEM_LOST, COUNT + 1, "an offset beyond the end is a loss");

    CHECK_OK(topic_file_trim(data.text, "t", 2 * PER_SEGMENT - 1, &err), err);
    check_reading(&data, PER_SEGMENT, ITEM_END, COUNT, "a segment with a needed offset stays");
    check_reading(&data, OFFSET_START, ITEM_LOST, 0, "a trimmed topic has no start");
    append(&idle, COUNT);
    check_reading(&data, COUNT, ITEM_END, COUNT + 1, "an appender whose segment was trimmed finds the end");

    CHECK_OK(path_join_numbered(&segment, busy.folder.text, 2 * PER_SEGMENT, ".log", &err), err);
    CHECK(truncate(segment.text, VALUE_BYTES * 3 / 2) == 0, "the segment is there");
    check_reading(&data, PER_SEGMENT, ITEM_LOST, 2 * PER_SEGMENT + 1, "a segment that was cut is a loss");
    unlink(segment.text);
    check_reading(&data, PER_SEGMENT, ITEM_LOST, 2 * PER_SEGMENT, "so is one that is missing");

    CHECK_OK(topic_file_trim(data.text, "t", INT64_MAX, &err), err);
    check_reading(&data, COUNT, ITEM_END, COUNT + 1, "the last segment is never trimmed");
    topic_appender_close(&busy);
    topic_appender_close(&idle);
    scratch_remove(&data);
    return 0;
}

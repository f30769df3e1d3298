/* The embedded log as a node reads it. Appenders are other processes, and inotify tells of their writes. */
#include "base/log.h"
#include "ingest/log/event_log.h"
#include "ingest/log/topic_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

struct embedded_log {
    struct event_log base;
    char *data_folder;
    struct log_topic *topics;
    struct log_topic *turn; /* topics take turns, a batch each */
    struct error cause;
};

struct log_topic {
    struct embedded_log *log;
    struct log_topic *next;
    void *owner;
    struct path folder;
    int watch;
    struct frame_file file; /* the segment that holds `offset`; closed until one is found */
    bool has_successor;     /* as of when it was opened */
    struct reader batch;
    int64_t offset, wanted_offset;
    bool announced, reading;
    bool at_end; /* ITEM_END was given, and the folder has not changed since */
};

static struct log_topic *open_topic(struct event_log *base, const char *name, void *owner, struct error *err)
{
    struct embedded_log *log = (struct embedded_log *)base;
    struct path folder;
    struct segment_survey survey;
    if (topic_file_locate(log->data_folder, name, &folder, err) != 0 ||
        topic_file_survey(folder.text, 0, &survey, err) != 0)
        return NULL;
    int watch = inotify_add_watch(base->wake_fd, folder.text, IN_MODIFY);
    if (watch < 0) {
        file_describe_error("watch", folder.text, err);
        return NULL;
    }
    struct log_topic *topic = malloc(sizeof *topic);
    if (!topic) {
        inotify_rm_watch(base->wake_fd, watch);
        error_no_memory(err);
        return NULL;
    }
    *topic =
        (struct log_topic){.log = log, .next = log->topics, .owner = owner, .folder = folder, .watch = watch};
    log->topics = log->turn = topic;
    if (survey.last == NO_SEGMENT) /* This is also how a forgotten --kafka shows. */
        log_line(LOG_INFO, "topic \"%s\" has no events in the embedded log yet", name);
    return topic;
}

static void close_topic(struct log_topic *topic)
{
    struct embedded_log *log = topic->log;
    struct log_topic **link = &log->topics;
    while (*link != topic)
        link = &(*link)->next;
    *link = topic->next;
    log->turn = log->topics;
    inotify_rm_watch(log->base.wake_fd, topic->watch);
    frames_close(&topic->file);
    free(topic);
}

static void read_from(struct log_topic *topic, int32_t partition, int64_t offset)
{
    (void)partition;
    if (offset == OFFSET_START)
        offset = 0; /* Nothing compacts this log, so a later start would leave rows out. */
    if (offset != topic->offset) {
        frames_close(&topic->file);
        topic->batch = (struct reader){0};
        topic->offset = offset;
    }
    topic->wanted_offset = offset;
    topic->reading = true;
    topic->at_end = false;
}

static void stop_reading(struct log_topic *topic, int32_t partition)
{
    (void)partition;
    topic->reading = false;
}

/* Opens the segment that holds `offset`, which goes back to its start. Returns 1, 0 if there is none, or -1.
 */
static int open_segment(struct log_topic *topic, struct error *err)
{
    struct segment_survey survey;
    if (topic_file_survey(topic->folder.text, topic->offset, &survey, err) != 0)
        return -1;
    if (survey.last == NO_SEGMENT)
        return 0;
    if (survey.holding == NO_SEGMENT)
        return error_set(err, "58P01", "Restore a checkpoint from a backup, or feed the rows to a new topic.",
                         "the log no longer reaches back to offset %" PRId64 ": it begins at %" PRId64,
                         topic->offset, survey.first);
    if (topic->file.path && survey.holding != topic->offset)
        return survey.holding == survey.last ? 0 : frames_damaged(&topic->file, "events are missing", err);
    if (topic_file_open(&topic->file, topic->folder.text, survey.holding, FRAMES_READ, err) != 0)
        return -1;
    topic->offset = survey.holding;
    topic->has_successor = survey.holding != survey.last;
    return 1;
}

/* These return 1, 0 at the end, or -1. */
static int read_frame(struct log_topic *topic, struct error *err)
{
    struct slice payload = {0};
    int status = frames_next(&topic->file, &payload, err);
    /* A read that raced with the replacement of a torn tail looks like damage, but only once. */
    if (status < 0)
        status = frames_next(&topic->file, &payload, err);
    topic->batch = reader_of(status > 0 ? payload : slice_of(NULL, 0));
    if (status == 0 && topic->has_successor && topic->file.position < SEGMENT_BYTES)
        return frames_damaged(&topic->file, "events are missing", err);
    return status;
}

static int read_batch(struct log_topic *topic, struct error *err)
{
    int status = topic->file.path ? read_frame(topic, err) : 0;
    if (status == 0 && (!topic->file.path || topic->file.position >= SEGMENT_BYTES)) {
        status = open_segment(topic, err);
        if (status > 0)
            return 1;
    }
    if (status == 0 && topic->wanted_offset > (topic->file.path ? topic->offset : 0))
        return error_set(err, "XX001", "Restore the topic's folder from a backup.",
                         "the log ends before offset %" PRId64 ", to which it has been read",
                         topic->wanted_offset);
    return status;
}

static int read_message(struct log_topic *topic, struct log_item *item, struct error *err)
{
    do {
        while (topic->batch.rest.size == 0) {
            int status = read_batch(topic, err);
            if (status <= 0)
                return status;
        }
        topic_file_take(&topic->batch, &item->key, &item->value);
        if (topic->batch.failed)
            return frames_damaged(&topic->file, "a batch of events is malformed", err);
        item->offset = topic->offset++;
    } while (item->offset < topic->wanted_offset);
    return 1;
}

static bool next_of_topic(struct log_topic *topic, struct log_item *item)
{
    if (!topic->announced) {
        topic->announced = true;
        *item = (struct log_item){.kind = ITEM_PARTITIONS, .owner = topic->owner, .partition = 1};
        return true;
    }
    if (!topic->reading || topic->at_end)
        return false;
    *item = (struct log_item){.kind = ITEM_MESSAGE, .owner = topic->owner, .cause = &topic->log->cause};
    int status = read_message(topic, item, &topic->log->cause);
    if (status <= 0) {
        item->kind = status == 0 ? ITEM_END : ITEM_LOST;
        item->offset = topic->offset;
        topic->at_end = true;
        topic->reading = status == 0;
    }
    return true;
}

/* Returns whether any file may have grown. */
static bool take_notices(struct embedded_log *log)
{
    _Alignas(struct inotify_event) uint8_t notices[4096];
    ssize_t size = read(log->base.wake_fd, notices, sizeof notices);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *notice = (const void *)(notices + at);
        for (struct log_topic *topic = log->topics; topic; topic = topic->next)
            if (topic->watch == notice->wd || (notice->mask & IN_Q_OVERFLOW))
                topic->at_end = false;
        at += (ssize_t)(sizeof *notice + notice->len);
    }
    return size > 0;
}

static bool next(struct event_log *base, struct log_item *item)
{
    struct embedded_log *log = (struct embedded_log *)base;
    for (bool whole_round = false;;) {
        while (log->turn) {
            struct log_topic *topic = log->turn;
            bool found = next_of_topic(topic, item);
            if (!found || topic->batch.rest.size == 0)
                log->turn = topic->next;
            if (found)
                return true;
        }
        log->turn = log->topics;
        if (!take_notices(log) && whole_round)
            return false;
        whole_round = true;
    }
}

static void destroy(struct event_log *base)
{
    struct embedded_log *log = (struct embedded_log *)base;
    if (base->wake_fd >= 0)
        close(base->wake_fd);
    free(log->data_folder);
    free(log);
}

struct event_log *embedded_log_open(const char *data_folder, struct error *err)
{
    static const struct event_log_methods methods = {open_topic,   close_topic, read_from,
                                                     stop_reading, next,        destroy};
    struct embedded_log *log = calloc(1, sizeof *log);
    if (!log) {
        error_no_memory(err);
        return NULL;
    }
    log->data_folder = strdup(data_folder);
    log->base = (struct event_log){&methods, inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    if (log->data_folder && log->base.wake_fd >= 0)
        return &log->base;
    if (log->data_folder)
        file_describe_error("set up inotify for", data_folder, err);
    else
        error_no_memory(err);
    destroy(&log->base);
    return NULL;
}

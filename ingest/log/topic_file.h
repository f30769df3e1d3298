/* ingest/log/topic_file.h: a topic of the embedded log on disk. It has one partition, whose offsets count its
 * messages from 0. They lie in segments, topics/NAME/OFFSET.log, each named after its first offset. Each
 * frame is a batch:
 *
 *   for each message: key size (varint), key, value size (varint), value
 *
 * Any number of processes may append, whether or not a node is reading; they take turns by locking the
 * folder. A segment that has reached SEGMENT_BYTES is sealed and never changes again. Trimming removes only
 * segments that have a successor, so it needs no lock, and offsets never start anew. */
#pragma once

#include "base/files.h"
#include "base/reader.h"
#include "ingest/log/frames.h"

enum { SEGMENT_BYTES = 16 << 20, NO_SEGMENT = -1 };

/* Makes the topic's folder, and gives its path. */
int topic_file_locate(const char *data_folder, const char *topic, struct path *folder, struct error *err);

/* First offsets of segments, or NO_SEGMENT. */
struct segment_survey {
    int64_t first, last;
    int64_t holding; /* the last that begins at or before the offset that was asked about */
};

int topic_file_survey(const char *folder, int64_t offset, struct segment_survey *survey, struct error *err);
int topic_file_open(struct frame_file *file, const char *folder, int64_t segment, enum frames_mode mode,
                    struct error *err);

/* Makes durable all that a node may have read of the topic. */
int topic_file_sync(const char *data_folder, const char *topic, struct error *err);
/* Removes the segments that hold nothing from `offset` on. */
int topic_file_trim(const char *data_folder, const char *topic, int64_t offset, struct error *err);

/* Takes a message from the front of a batch; `batch` fails if it is malformed. */
void topic_file_take(struct reader *batch, struct slice *key, struct slice *value);

struct topic_appender {
    struct path folder;
    int lock_fd;            /* of the folder, once `folder` is set */
    struct frame_file file; /* the last segment that this process has seen */
    int64_t next_offset;    /* at the file's position */
    struct buffer batch;
    uint64_t batch_count, written_count; /* of messages */
};

/* Closing drops what was not flushed, and is safe after a failure to open. */
int topic_appender_open(struct topic_appender *appender, const char *data_folder, const char *topic,
                        struct error *err);
void topic_appender_close(struct topic_appender *appender);

/* Flushes when the batch is full. */
int topic_appender_add(struct topic_appender *appender, struct slice key, struct slice value,
                       struct error *err);
/* On success every message that was added is durable. */
int topic_appender_flush(struct topic_appender *appender, struct error *err);

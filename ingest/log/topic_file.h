/* ingest/log/topic_file.h: a topic of the embedded log on disk. It has one partition, whose offsets count its
 * messages from 0. The file is topics/NAME/OFFSET.log, named after its first offset. Each frame is a batch:
 *
 *   for each message: key size (varint), key, value size (varint), value
 *
 * Any number of processes may append, whether or not a node is reading. */
#pragma once

#include "base/reader.h"
#include "ingest/log/files.h"
#include "ingest/log/frames.h"

/* Makes the topic's folder, and gives its path and that of the file in it, which may not exist yet. */
int topic_file_locate(const char *data_folder, const char *topic, struct path *folder, struct path *file,
                      struct error *err);

/* Takes a message from the front of a batch; `batch` fails if it is malformed. */
void topic_file_take(struct reader *batch, struct slice *key, struct slice *value);

struct topic_appender {
    struct frame_file file;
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

/* ingest/control/topics.h: a cluster's control log, in two Kafka topics of one partition each.
 *
 *   ectype.CLUSTER.control   version, number (8), a record, XXH3 (8)
 *   ectype.CLUSTER.rows      key: the load's number (8); version, whether the frame ends, part of a frame,
 * XXH3 (8)
 *
 * Only a sequencer writes records, once it has applied them, but one that has been deposed may not know it
 * yet. So a record counts only if its number follows the last that counted. Any node writes the rows of its
 * sessions' COPY, which count once a record names them. */
#pragma once

#include "base/buffer.h"
#include "ingest/control/record.h"
#include "ingest/ingest.h"
#include "ingest/log/kafka_producer.h"

struct control_topics;

/* `sequencing` ends the waits of the writer's calls, and `loading` those of sessions. */
struct control_topics *control_topics_open(const struct ingest_options *options,
                                           struct interruption sequencing, struct interruption loading,
                                           struct error *err);
/* It may be NULL. */
void control_topics_close(struct control_topics *topics);

/* For the writer. Reads to the end, making the topics if there are none. */
int control_topics_catch_up(struct control_topics *topics, struct error *err);
/* The records that count, each after its size, valid until the next call. */
struct slice control_topics_records(const struct control_topics *topics, uint64_t *count);
/* After a failure the record may be in the log all the same, or another's may: catch up. */
int control_topics_append(struct control_topics *topics, struct slice record, struct error *err);

/* Visits the frames of a load. */
int control_topics_read_rows(struct control_topics *topics, const struct row_file_id *id,
                             int (*visit)(void *context, struct slice frame, struct error *err),
                             void *context, struct error *err);

/* On any thread. Notes in `id` where the frame is. */
int control_topics_write_rows(struct control_topics *topics, struct row_file_id *id, struct slice frame,
                              struct error *err);
/* On any thread. Appends the topic of every table that the records so far have made, each with a zero byte.
 */
int control_topics_list_followed(struct control_topics *topics, struct buffer *names, struct error *err);

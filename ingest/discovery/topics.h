/* ingest/discovery/topics.h: which topics a log has, and which tables their names stand for. */
#pragma once

#include "ingest/format/origin.h"
#include "ingest/ingest.h"

struct topic_lister;

/* The options are not used after the call. */
struct topic_lister *topic_lister_open(const struct ingest_options *options, int wake_fd, struct error *err);
/* It may be NULL. */
void topic_lister_close(struct topic_lister *lister);

/* Appends each topic's name and a zero byte. It may wait a second for Kafka, and is false without an answer.
 */
bool topic_lister_list(struct topic_lister *lister, struct buffer *names);

/* Splits PREFIX.SCHEMA.TABLE or PREFIX.DATABASE.SCHEMA.TABLE. False for any other name, as Debezium's own
 * are. */
bool topic_split(const char *prefix, const char *topic, struct slice *schema, struct slice *table);

/* Debezium puts "_" for each character that a topic cannot have. Gives `original` if it comes to `part` so.
 */
struct slice topic_restore_name(struct slice part, struct slice original);

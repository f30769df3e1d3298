/* ingest/writer.h: makes every epoch: one for each statement, batch of events, or step of an index build.
 * It waits only for the disk, or in a cluster for Kafka and the other nodes. One thread at a time uses it,
 * and decides when it runs. */
#pragma once

#include "ingest/checkpoint/manifest.h"
#include "ingest/control/control.h"
#include "ingest/epoch_sink.h"
#include "ingest/ingest.h"
#include "ingest/sources.h"
#include "storage/snapshot.h"

/* A statement that a session waits for. The session owns it. */
struct request {
    struct request *next;
    struct control_record record;
    enum remedy { REMEDY_NONE, REMEDY_RESUME, REMEDY_SKIP } remedy; /* in place of a record */
    uint32_t stopped_table_id;

    int status;
    struct error *err, *notice;
    uint64_t failed_line;
    bool may_be_logged; /* though it failed */

    bool finished; /* under ingest's mutex */

    /* What it waits for once it is published. */
    bool awaits_indexes;
    uint32_t loading_table_id;
    int64_t deadline_us;
};

struct writer {
    struct store *store;
    struct snapshot *view;
    struct control control;
    struct event_log *log;
    struct schema_registry *registry; /* or NULL */
    const struct epoch_sink *sink;    /* NULL on a lone node */
    bool is_stale; /* it is no longer in step with the cluster's epochs or its control log */
    struct sources_options following;
    struct sources *sources; /* in a cluster, NULL unless this node is the sequencer */
    struct status *status;
    struct transaction *half; /* an open epoch that ends within a source transaction, or NULL */
    struct request *waiting;
    bool filling_indexes;

    size_t epoch_limit; /* in events; it shrinks while memory is short */
    int64_t pause_us, paused_until_us;
};

/* Replays the control log and starts following topics, both from where `restored` says. The writer takes
 * `log`, and must be closed even if this fails. In a cluster both wait for take_over(), and the options must
 * outlive the writer. */
int writer_open(struct writer *writer, struct store *store, const struct ingest_options *options,
                struct event_log *log, const struct manifest *restored, struct error *err);
void writer_close(struct writer *writer);

/* In a cluster: drops what a sequencer's writer has, and takes up the work that a new one finds. */
void writer_stand_down(struct writer *writer);
void writer_go_on(struct writer *writer);

/* Runs the statement, and holds the request until writer_take_finished() gives it back. There must be no
 * `half`. */
void writer_run_request(struct writer *writer, struct request *request);
/* NULL if none has finished. With `give_up`, all have: those that still waited fail with 57P01. */
struct request *writer_take_finished(struct writer *writer, bool give_up);

/* Applies a batch of events and advances index builds. Returns whether it should be called again at once. */
bool writer_step(struct writer *writer);

/* Whether events are left unread because memory is full. */
bool writer_is_paused(const struct writer *writer);

void request_fail_for_shutdown(struct request *request);

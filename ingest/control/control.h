/* ingest/control/control.h: the control log, control.log in the data folder: definitions and COPY, in order.
 *
 * A statement is applied to an open epoch, appended and synced, and only then published. So the log holds
 * only what succeeded, and a reader sees only what is durable. Replaying it gives every table the id it had.
 * A cluster keeps it in Kafka (topics.h), and ingest/shared/take_over.c replays that.
 */
#pragma once

#include "base/files.h"
#include "ingest/control/row_file.h"

struct control {
    struct control_topics *topics; /* a cluster's, in place of the file and the folder; or NULL */
    bool is_unsure;                /* an append has failed, and its record may be in the log all the same */
    struct frame_file file;
    struct path rows_folder;
    uint64_t last_load_number; /* that the replay met */
    struct buffer
        logged_forms; /* a set of uint64_t: a discovered table's id, and a version that the log has */
};

static inline struct row_place control_rows(const struct control *control)
{
    return (struct row_place){control->rows_folder.text, control->topics};
}

/* Replays the log from `position` into a store that holds what comes before it, and removes the row files
 * that no replay needs. The control must be closed even if this fails. */
int control_open(struct control *control, const char *data_folder, struct store *store, uint64_t position,
                 struct error *err);
void control_close(struct control *control);

/* For a statement, as the transaction's first change. Events change discovered tables without a record, and
 * the statement may rely on that, so their present forms are appended first. After a failure the transaction
 * must be discarded. `failed_line` is as for row_file_insert(). */
int control_apply(struct control *control, struct transaction *transaction,
                  const struct control_record *record, uint64_t *failed_line, struct error *err);
/* The same for a record that is in the log already. */
int control_replay(struct control *control, struct transaction *transaction,
                   const struct control_record *record, uint64_t *failed_line, struct error *err);
int control_append_bytes(struct control *control, struct slice record, struct error *err);
int control_append(struct control *control, const struct control_record *record, struct error *err);

/* Removes the row files of the tables that are not in this published catalog. */
void control_sweep(struct control *control, const struct catalog *catalog);

/* On any thread. Removes the row files that only a replay from before `position` would read. */
int control_trim(const char *data_folder, uint64_t position, struct error *err);
/* On any thread. Appends the topic of every table that was ever made, each with a zero byte. */
int control_list_topics(const char *data_folder, struct buffer *topics, struct error *err);

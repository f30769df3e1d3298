/* ingest/control/row_file.h: the rows of one COPY, in the file rows/TABLE-NUMBER.log of the data folder,
 * or in a cluster's topic of rows.
 *
 * The client's thread writes it at the client's pace, holding nothing that others need. It counts only once
 * the control log names it. Frames hold whole rows:
 *
 *   lines since the row before (varint), a bit for each column that is set for NULL, the other values
 *
 * Values are in the form of value_store(), so a change to that form needs a new FRAMES_VERSION. */
#pragma once

#include "ingest/control/topics.h"
#include "ingest/log/frames.h"
#include "storage/transaction.h"

struct row_place {
    const char *folder;
    struct control_topics *topics; /* if it is not NULL, the folder is not used */
};

struct row_writer {
    struct control_topics *topics;
    struct row_file_id id;
    struct frame_file file;
    const struct type **types;
    size_t column_count;
    struct buffer frame;
    uint64_t line;
};

/* The writer must be closed even if opening fails. */
int row_writer_open(struct row_writer *writer, struct row_place place, const struct table *table,
                    uint64_t number, struct error *err);
int row_writer_add(struct row_writer *writer, const struct value *row, uint64_t line, struct error *err);
/* On success all the rows are durable. */
int row_writer_finish(struct row_writer *writer, struct error *err);
void row_writer_close(struct row_writer *writer, bool keep_file);

/* Inserts the file's rows into its table. If the table refuses one, `failed_line` is set to its line; in a
 * cluster that may only show later, in transaction_line(). */
int row_file_insert(struct row_place place, const struct row_file_id *id, struct transaction *transaction,
                    uint64_t *failed_line, struct error *err);

/* Removes the row files that `keep` does not want. It is not told their row counts. */
void row_files_sweep(const char *folder, bool (*keep)(const struct row_file_id *id, const void *context),
                     const void *context);

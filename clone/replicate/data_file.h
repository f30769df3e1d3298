/* clone/replicate/data_file.h: a stored table's rows, as CSV that other tools read: UTF-8, commas, a header,
 * and quotes where they are needed. NULL is an empty field, and '' is a quoted one. */
#pragma once

#include "clone/replicate/shelf.h"
#include "clone/row.h"

/* Appends a row as a line of CSV. */
void csv_append_row(struct buffer *out, struct slice row);

/* Writes lines into as many files as they need, on one thread. Set the first three, and zero the rest. */
struct data_writer {
    struct data_place place;
    const struct clone_table *table;
    struct buffer stem; /* how the files' paths begin; the writer frees it */

    struct buffer files; /* a struct data_file for each that is finished */
    struct upload *upload;
    struct data_file current;
    struct XXH3_state_s *checksum;
    struct buffer key;
    struct arena arena;
};

/* `lines` are whole. */
int data_writer_put(struct data_writer *writer, struct slice lines, uint64_t row_count, struct error *err);
/* Finishes the last file. */
int data_writer_end(struct data_writer *writer, struct error *err);
/* Adds its files to the partition's, with copies of their names in `arena`. */
int data_writer_hand_over(const struct data_writer *writer, struct partition *partition, struct arena *arena,
                          struct error *err);
void data_writer_free(struct data_writer *writer);

/* Streams a file's bytes. If they are not those that the manifest describes it fails with XX001, but only at
 * the end, and whether or not the sink has failed. */
int data_file_get(const struct data_place *place, const struct data_file *file, struct byte_sink *sink,
                  struct error *err);
/* The same for its rows. Columns are found by name, and those that the file lacks are NULL. */
int data_file_read(const struct data_place *place, const struct data_file *file,
                   const struct clone_table *table, struct row_sink *sink, struct error *err);

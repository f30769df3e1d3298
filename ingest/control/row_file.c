#include "ingest/control/row_file.h"

#include "base/files.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FRAME_BYTES = 256 << 10 };

static int open_file(struct frame_file *file, const char *folder, const struct row_file_id *id,
                     enum frames_mode mode, struct error *err)
{
    char name[48];
    struct path path;
    snprintf(name, sizeof name, "%" PRIu32 "-%" PRIu64 ".log", id->table_id, id->number);
    if (path_join(&path, folder, name, err) != 0)
        return -1;
    return frames_open(file, path.text, FRAMES_ROWS, mode, err);
}

int row_writer_open(struct row_writer *writer, struct row_place place, const struct table *table,
                    uint64_t number, struct error *err)
{
    *writer = (struct row_writer){place.topics, .id = {table->id, number, .basis = change_basis(table)},
                                  .column_count = table->column_count};
    writer->types = calloc(table->column_count + 1, sizeof(const struct type *));
    if (!writer->types)
        return error_no_memory(err);
    for (size_t i = 0; i < table->column_count; i++)
        writer->types[i] = table->columns[i].type;
    if (place.topics)
        return 0;
    if (open_file(&writer->file, place.folder, &writer->id, FRAMES_APPEND, err) != 0)
        return -1;
    return frames_cut_tail(&writer->file, err);
}

static int flush(struct row_writer *writer, struct error *err)
{
    if (writer->frame.failed)
        return error_no_memory(err);
    struct slice frame = buffer_slice(&writer->frame);
    int status = frame.size == 0  ? 0
                 : writer->topics ? control_topics_write_rows(writer->topics, &writer->id, frame, err)
                                  : frames_append(&writer->file, frame, err);
    buffer_clear(&writer->frame);
    return status;
}

int row_writer_add(struct row_writer *writer, const struct value *row, uint64_t line, struct error *err)
{
    struct buffer *out = &writer->frame;
    buffer_append_varint(out, line - writer->line);
    for (size_t first = 0; first < writer->column_count; first += 8) {
        unsigned nulls = 0;
        for (size_t i = first; i < first + 8 && i < writer->column_count; i++)
            nulls |= (unsigned)row[i].null << i % 8;
        buffer_append_byte(out, (uint8_t)nulls);
    }
    for (size_t i = 0; i < writer->column_count; i++)
        if (!row[i].null)
            value_store(writer->types[i], &row[i], out);
    writer->line = line;
    writer->id.row_count++;
    return out->size >= FRAME_BYTES || out->failed ? flush(writer, err) : 0;
}

int row_writer_finish(struct row_writer *writer, struct error *err)
{
    if (flush(writer, err) != 0)
        return -1;
    return writer->topics ? 0 : frames_sync(&writer->file, err);
}

void row_writer_close(struct row_writer *writer, bool keep_file)
{
    if (writer->file.path && !keep_file)
        unlink(writer->file.path);
    frames_close(&writer->file);
    buffer_free(&writer->frame);
    free((void *)writer->types);
}

struct insertion {
    struct transaction *transaction;
    const struct table *table;
    struct value *row;
    uint64_t line, row_count, *failed_line;
};

/* The frame has passed its checksum, so it holds what row_writer_add() wrote for this very table. */
static int insert_frame(void *context, struct slice frame, struct error *err)
{
    struct insertion *insertion = context;
    const struct table *table = insertion->table;
    for (const uint8_t *at = frame.data; at < frame.data + frame.size; insertion->row_count++) {
        uint64_t lines;
        const uint8_t *nulls = load_varint(at, &lines);
        at = nulls + (table->column_count + 7) / 8;
        for (size_t i = 0; i < table->column_count; i++) {
            if (nulls[i / 8] >> i % 8 & 1)
                insertion->row[i] = value_null();
            else
                at = value_load(table->columns[i].type, at, &insertion->row[i]);
        }
        insertion->line += lines;
        transaction_set_line(insertion->transaction, insertion->line);
        if (transaction_insert(insertion->transaction, table, insertion->row, err) != 0) {
            *insertion->failed_line = transaction_line(insertion->transaction);
            return -1;
        }
    }
    return 0;
}

static int insert_file(struct insertion *insertion, const char *folder, const struct row_file_id *id,
                       struct error *err)
{
    struct frame_file file;
    struct slice frame;
    if (open_file(&file, folder, id, FRAMES_READ, err) != 0)
        return -1;
    int status;
    while ((status = frames_next(&file, &frame, err)) > 0 &&
           (status = insert_frame(insertion, frame, err)) == 0)
        continue;
    if (status == 0 && insertion->row_count != id->row_count)
        status = frames_damaged(&file, "rows are missing", err);
    frames_close(&file);
    return status;
}

int row_file_insert(struct row_place place, const struct row_file_id *id, struct transaction *transaction,
                    uint64_t *failed_line, struct error *err)
{
    struct insertion insertion = {transaction,
                                  catalog_table_by_id(transaction_catalog(transaction), id->table_id),
                                  .failed_line = failed_line};
    if (!insertion.table)
        return error_set(err, "42P01", NULL, "the table was dropped during COPY");
    if (id->basis && id->basis != change_basis(insertion.table))
        return error_set(err, "40001", "Run the COPY again.", "the table was altered during COPY");
    insertion.row = calloc(insertion.table->column_count + 1, sizeof *insertion.row);
    int status = !insertion.row ? error_no_memory(err)
                 : place.topics ? control_topics_read_rows(place.topics, id, insert_frame, &insertion, err)
                                : insert_file(&insertion, place.folder, id, err);
    free(insertion.row);
    if (status == 0 && insertion.row_count != id->row_count)
        return error_set(err, "XX001", NULL, "the cluster's topic of rows lacks some of a COPY's");
    return status;
}

static bool parse_name(const char *name, struct row_file_id *id)
{
    char *end;
    id->table_id = (uint32_t)strtoul(name, &end, 10);
    if (end == name || *end != '-')
        return false;
    id->number = strtoull(end + 1, &end, 10);
    return strcmp(end, ".log") == 0;
}

void row_files_sweep(const char *folder, bool (*keep)(const struct row_file_id *id, const void *context),
                     const void *context)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return; /* The files cost only space, and the next start tries again. */
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct row_file_id id = {0};
        if (parse_name(entry->d_name, &id) && !keep(&id, context))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

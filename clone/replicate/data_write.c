#include "clone/replicate/data_file.h"

#include "clone/endpoint.h"

#include <xxhash.h>

/* Readers can share a table by its files, and S3 copies one of this size in a single request. */
enum { FILE_BYTES = 256 << 20 };

static const bool ends_plain_text[256] = {
    ['\t'] = true, ['\n'] = true, [','] = true, ['"'] = true, ['\\'] = true};

/* Writes what is left of a field that needs a second look, and gives the tab or newline after it. */
static const uint8_t *append_quoted(uint8_t **to, const uint8_t *at)
{
    static const char plain[] = "\t\n\r\b\f\v", letters[] = "tnrbfv";
    uint8_t *out = *to;
    *out++ = '"';
    for (; *at != '\t' && *at != '\n'; at++) {
        uint8_t byte = *at;
        if (byte == '\\' && at[1] != '\n') {
            const char *letter = memchr(letters, *++at, sizeof letters - 1);
            byte = letter ? (uint8_t)plain[letter - letters] : *at;
        }
        if (byte == '"')
            *out++ = '"';
        *out++ = byte;
    }
    *out++ = '"';
    *to = out;
    return at;
}

void csv_append_row(struct buffer *out, struct slice row)
{
    uint8_t *to = buffer_reserve(out, 3 * row.size); /* as for a row of empty strings */
    if (!to)
        return;
    for (const uint8_t *at = row.data, *end = at + row.size; at < end; at++) {
        const uint8_t *start = at;
        while (!ends_plain_text[*at])
            at++;
        if (at > start && *at <= '\n')
            to = mempcpy(to, start, (size_t)(at - start));
        else if (start[0] == '\\' && start[1] == 'N' && (start[2] == '\t' || start[2] == '\n'))
            at += 2;
        else
            at = append_quoted(&to, start);
        *to++ = *at == '\t' ? ',' : '\n';
    }
    out->size = (size_t)(to - out->data);
}

static int put_bytes(struct data_writer *writer, struct slice bytes, struct error *err)
{
    XXH3_64bits_update(writer->checksum, bytes.data, bytes.size);
    writer->current.byte_count += bytes.size;
    return writer->upload->sink.put(&writer->upload->sink, bytes, err);
}

static int put_header(struct data_writer *writer, struct error *err)
{
    struct buffer line = {0};
    for (size_t i = 0; i < writer->table->column_count; i++) {
        const char *name = writer->table->columns[i].name;
        buffer_append_string(&line, i ? "," : "");
        if (strpbrk(name, ",\"\r\n\\") || (uint8_t)*name == 0xef) /* which might be a byte order mark */
            buffer_append_quoted(&line, '"', '"', slice_of_string(name));
        else
            buffer_append_string(&line, name);
    }
    buffer_append_byte(&line, '\n');
    int status = line.failed ? error_no_memory(err) : put_bytes(writer, buffer_slice(&line), err);
    buffer_free(&line);
    return status;
}

static int begin_file(struct data_writer *writer, struct error *err)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s-%05zu.csv", buffer_string(&writer->stem),
                  writer->files.size / sizeof writer->current);
    writer->current = (struct data_file){buffer_keep(&path, &writer->arena, err)};
    if (!writer->checksum)
        writer->checksum = XXH3_createState();
    if (!writer->current.path || !writer->checksum || writer->stem.failed)
        return error_no_memory(err);
    XXH3_64bits_reset(writer->checksum);
    writer->upload = file_store_upload(writer->place.store,
                                       place_key(&writer->place, writer->current.path, &writer->key), err);
    return writer->upload ? put_header(writer, err) : -1;
}

int data_writer_end(struct data_writer *writer, struct error *err)
{
    struct upload *upload = writer->upload;
    if (!upload || upload->finish(upload, err) != 0)
        return upload ? -1 : 0;
    writer->current.checksum = XXH3_64bits_digest(writer->checksum);
    writer->current.etag =
        upload->etag[0] ? arena_string(&writer->arena, slice_of_string(upload->etag)) : NULL;
    buffer_append(&writer->files, &writer->current, sizeof writer->current);
    upload->free(upload);
    writer->upload = NULL;
    return writer->files.failed ? error_no_memory(err) : 0;
}

int data_writer_put(struct data_writer *writer, struct slice lines, uint64_t row_count, struct error *err)
{
    if (lines.size == 0)
        return 0;
    if ((!writer->upload && begin_file(writer, err) != 0) || put_bytes(writer, lines, err) != 0)
        return -1;
    writer->current.row_count += row_count;
    return writer->current.byte_count >= FILE_BYTES ? data_writer_end(writer, err) : 0;
}

int data_writer_hand_over(const struct data_writer *writer, struct partition *partition, struct arena *arena,
                          struct error *err)
{
    size_t count = writer->files.size / sizeof(struct data_file);
    struct data_file *files = arena_array(arena, partition->file_count + count, sizeof *files);
    if (!files)
        return error_no_memory(err);
    for (size_t i = 0; i < partition->file_count; i++)
        files[i] = partition->files[i];
    partition->files = files;
    for (size_t i = 0; i < count; i++) {
        struct data_file *file = &files[partition->file_count];
        memcpy(file, writer->files.data + i * sizeof *file, sizeof *file);
        file->etag = file->etag ? arena_string(arena, slice_of_string(file->etag)) : NULL;
        if (!(file->path = arena_string(arena, slice_of_string(file->path))))
            return error_no_memory(err);
        partition->file_count++;
    }
    return 0;
}

void data_writer_free(struct data_writer *writer)
{
    if (writer->upload)
        writer->upload->free(writer->upload);
    XXH3_freeState(writer->checksum);
    buffer_free(&writer->stem);
    buffer_free(&writer->files);
    buffer_free(&writer->key);
    arena_free(&writer->arena);
}

/* A store as a target of rows. A table without partitions streams into it, a file for each part. */
#include "clone/replicate/stored.h"

#include "clone/replicate/data_file.h"
#include "clone/replicate/sorter.h"

#include "base/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

enum { BATCH_BYTES = 256 << 10 };

/* The `own` of a load. */
struct stored_load {
    struct replication replacing; /* these two, if the load came without a revision */
    struct revision revision;
    struct partition whole;
};

/* Over a load's `whole` and the endpoint's arena, as streams end. */
static pthread_mutex_t hand_over_mutex = PTHREAD_MUTEX_INITIALIZER;

struct stream {
    struct row_writer base;
    struct table_load *load;
    struct data_writer files;
    struct buffer lines;
    uint64_t held_count, row_count, digest;
};

static bool needs_sorter(const struct revision *revision)
{
    return revision->next.key_count > 0 || revision->wanted->takes_only_changes ||
           !revision_copies_data(revision);
}

static int plan(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    struct stored_endpoint *stored = (struct stored_endpoint *)endpoint;
    struct stored_load *own = load->own = arena_array(&endpoint->arena, 1, sizeof *own);
    const struct clone_table *table = load->table;
    if (!own)
        return error_no_memory(err);
    if (load->appends)
        return error_set(err, "0A000", NULL, "rows cannot be added to a stored table");
    own->whole.digest = digest_of_columns(table);
    load->schema = load->schema ? load->schema : "public";
    if (!load->revision) {
        own->replacing = (struct replication){MODE_FULL_OVERWRITE, .source_database = table->schema,
                                              table->name, load->schema, load->name};
        own->revision = (struct revision){&own->replacing, event_id_make(false, clock_wall_us())};
        if (revision_begin(load->revision = &own->revision, &stored->shelves, table, NULL, err) != 0)
            return -1;
    }
    stored->methods.takes_one_part = needs_sorter(load->revision);
    return 0;
}

static int stage(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    struct stored_endpoint *stored = (struct stored_endpoint *)endpoint;
    sorter_destroy(stored->sorter);
    stored->sorter = NULL;
    if (needs_sorter(load->revision) && !(stored->sorter = sorter_create(load->revision, err)))
        return -1;
    return revision_claim(load->revision, err);
}

static int flush(struct stream *stream, struct error *err)
{
    int status = stream->lines.failed
                     ? error_no_memory(err)
                     : data_writer_put(&stream->files, buffer_slice(&stream->lines), stream->held_count, err);
    stream->row_count += stream->held_count;
    stream->lines.size = stream->held_count = 0;
    return status;
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct stream *stream = (struct stream *)sink;
    csv_append_row(&stream->lines, row);
    stream->digest += XXH3_64bits(row.data, row.size);
    stream->held_count++;
    return stream->lines.size >= BATCH_BYTES ? flush(stream, err) : 0;
}

static int end_stream(struct row_writer *base, struct error *err)
{
    struct stream *stream = (struct stream *)base;
    struct stored_load *own = stream->load->own;
    if (flush(stream, err) != 0 || data_writer_end(&stream->files, err) != 0)
        return -1;
    pthread_mutex_lock(&hand_over_mutex);
    own->whole.row_count += stream->row_count;
    own->whole.digest += stream->digest;
    int status =
        data_writer_hand_over(&stream->files, &own->whole, stream->load->revision->shelf.shelves->arena, err);
    pthread_mutex_unlock(&hand_over_mutex);
    return status;
}

static void free_stream(struct row_writer *base)
{
    struct stream *stream = (struct stream *)base;
    data_writer_free(&stream->files);
    buffer_free(&stream->lines);
    free(stream);
}

static struct row_writer *write_part(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                     const struct table_part *part, struct error *err)
{
    struct sorter *sorter = ((struct stored_endpoint *)endpoint)->sorter;
    (void)worker;
    if (sorter)
        return sorter_writer(sorter);
    struct stream *stream = malloc(sizeof *stream);
    if (!stream) {
        error_no_memory(err);
        return NULL;
    }
    *stream = (struct stream){
        {{put_row}, .end = end_stream, .free = free_stream}, load, {load->revision->place, load->table}};
    buffer_printf(&stream->files.stem, "%s/part-%05zu", load->revision->id.text, part->number);
    return &stream->base;
}

static int commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err)
{
    struct stored_endpoint *stored = (struct stored_endpoint *)endpoint;
    for (struct table_load *load = loads; load < loads + count; load++) {
        struct partition *whole = &((struct stored_load *)load->own)->whole;
        whole->location = load->revision->next.location;
        if ((stored->sorter ? sorter_finish(stored->sorter, stored->stopping, err)
                            : revision_choose(load->revision, whole, whole->row_count > 0, err)) != 0 ||
            revision_commit(load->revision, err) != 0)
            return -1;
    }
    return 0;
}

void stored_add_target_methods(struct endpoint_methods *methods)
{
    methods->plan = plan;
    methods->stage = stage;
    methods->write = write_part;
    methods->commit = commit;
}

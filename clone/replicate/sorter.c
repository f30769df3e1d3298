#include "clone/replicate/sorter.h"

#include "clone/replicate/data_file.h"
#include "clone/replicate/filter.h"
#include "clone/replicate/names.h"
#include "clone/replicate/tasks.h"
#include "clone/stores/spool.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { SLOT_COUNT = 1 << 18, MAX_HELD_BYTES = 32 << 20, CHUNK_BYTES = 1 << 20, MAX_VALUE_BYTES = 1024 };

/* In the scratch file, each run of a partition's lines follows this, and so leads to the run before it. */
struct chunk {
    uint64_t previous; /* 1 + where that begins, or 0 */
    uint64_t size, row_count;
};

struct bin {
    struct partition partition; /* first, for partition_compare() */
    struct slice id;            /* its values, as in a row */
    bool is_wanted;
    struct buffer lines;
    struct chunk held; /* the next to be written */
};

struct sorter {
    struct row_writer writer;
    struct revision *revision;
    struct arena *arena;
    pthread_mutex_t mutex; /* for the arena, once partitions are being written */
    struct row_splitter splitter;
    struct buffer id;
    FILE *spool;
    uint64_t spool_bytes;
    size_t held_bytes, bin_count;
    struct bin *slots[SLOT_COUNT], *bins[REPLICA_MAX_PARTITIONS];
};

static int add_bin(struct sorter *sorter, const struct slice *values, struct bin **slot, struct error *err)
{
    const struct revision *revision = sorter->revision;
    const struct replica_manifest *manifest = &revision->next;
    if (sorter->bin_count == REPLICA_MAX_PARTITIONS)
        return error_set(err, "54000", "Choose partition-keys that have fewer values.",
                         "the table has more than %d partitions", REPLICA_MAX_PARTITIONS);
    struct bin *bin = arena_array(sorter->arena, 1, sizeof *bin);
    if (!bin ||
        !(bin->id = slice_of(arena_string(sorter->arena, buffer_slice(&sorter->id)), sorter->id.size)).data)
        return error_no_memory(err);
    for (size_t i = 0; i < manifest->key_count; i++) {
        struct slice value = values[manifest->keys[i]];
        if (value.size > MAX_VALUE_BYTES)
            return error_set(err, "54000", NULL, "a partition key's value is longer than %d bytes",
                             MAX_VALUE_BYTES);
        if (!value_is_absent(value) && !(bin->partition.values[i] = arena_string(sorter->arena, value)))
            return error_no_memory(err);
    }
    bin->partition.digest = digest_of_columns(&manifest->table);
    int taken =
        revision->wanted->filter ? filter_takes(revision->wanted->filter, manifest, &bin->partition, err) : 1;
    bin->is_wanted = taken > 0 && revision_copies_data(revision);
    *slot = sorter->bins[sorter->bin_count++] = bin;
    return taken < 0 ? -1 : 0;
}

static struct bin *find_bin(struct sorter *sorter, struct slice row, struct error *err)
{
    const struct replica_manifest *manifest = &sorter->revision->next;
    const struct slice *values = row_split(&sorter->splitter, row, manifest->table.column_count, err);
    if (!values)
        return NULL;
    sorter->id.size = 0;
    for (size_t i = 0; i < manifest->key_count; i++)
        row_append(&sorter->id, values[manifest->keys[i]]);
    if (sorter->id.failed) {
        error_no_memory(err);
        return NULL;
    }
    size_t at = XXH3_64bits(sorter->id.data, sorter->id.size) % SLOT_COUNT;
    while (sorter->slots[at] && !slice_equal(sorter->slots[at]->id, buffer_slice(&sorter->id)))
        at = (at + 1) % SLOT_COUNT;
    return sorter->slots[at] || add_bin(sorter, values, &sorter->slots[at], err) == 0 ? sorter->slots[at]
                                                                                      : NULL;
}

static int spill(struct sorter *sorter, struct bin *bin, struct error *err)
{
    if ((bin->held.size = bin->lines.size) == 0)
        return 0;
    if (!sorter->spool && !(sorter->spool = spool_open(err)))
        return -1;
    if (fwrite(&bin->held, sizeof bin->held, 1, sorter->spool) != 1 ||
        fwrite(bin->lines.data, bin->lines.size, 1, sorter->spool) != 1)
        return spool_error(err);
    bin->held = (struct chunk){sorter->spool_bytes + 1};
    sorter->spool_bytes += sizeof bin->held + bin->lines.size;
    sorter->held_bytes -= bin->lines.capacity;
    buffer_free(&bin->lines);
    return 0;
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct sorter *sorter = (struct sorter *)sink;
    struct bin *bin = find_bin(sorter, row, err);
    if (!bin)
        return -1;
    bin->partition.row_count++;
    bin->partition.digest += XXH3_64bits(row.data, row.size);
    if (!bin->is_wanted)
        return 0;
    sorter->held_bytes -= bin->lines.capacity;
    csv_append_row(&bin->lines, row);
    sorter->held_bytes += bin->lines.capacity;
    bin->held.row_count++;
    if (bin->lines.failed)
        return error_no_memory(err);
    if (bin->lines.size >= CHUNK_BYTES)
        return spill(sorter, bin, err);
    bool is_full = sorter->held_bytes > MAX_HELD_BYTES;
    for (size_t i = 0; is_full && i < sorter->bin_count; i++)
        if (spill(sorter, sorter->bins[i], err) != 0)
            return -1;
    return 0;
}

static int end_rows(struct row_writer *writer, struct error *err)
{
    FILE *spool = ((struct sorter *)writer)->spool;
    return !spool || fflush(spool) == 0 ? 0 : spool_error(err);
}

static void keep_writer(struct row_writer *writer)
{
    (void)writer;
}

struct sorter *sorter_create(struct revision *revision, struct error *err)
{
    struct sorter *sorter = calloc(1, sizeof *sorter);
    if (!sorter) {
        error_no_memory(err);
        return NULL;
    }
    sorter->writer = (struct row_writer){{put_row}, .end = end_rows, .free = keep_writer};
    sorter->revision = revision;
    sorter->arena = revision->shelf.shelves->arena;
    pthread_mutex_init(&sorter->mutex, NULL);
    return sorter;
}

void sorter_destroy(struct sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->bin_count; i++)
        buffer_free(&sorter->bins[i]->lines);
    if (sorter->spool)
        fclose(sorter->spool);
    row_splitter_free(&sorter->splitter);
    buffer_free(&sorter->id);
    free(sorter);
}

struct row_writer *sorter_writer(struct sorter *sorter)
{
    return &sorter->writer;
}

static int copy_chunks(const struct sorter *sorter, struct bin *bin, struct data_writer *writer,
                       struct error *err)
{
    int status = data_writer_put(writer, buffer_slice(&bin->lines), bin->held.row_count, err);
    for (struct chunk chunk = bin->held; status == 0 && chunk.previous;) {
        off_t start = (off_t)chunk.previous - 1;
        buffer_clear(&bin->lines);
        if (pread(fileno(sorter->spool), &chunk, sizeof chunk, start) != sizeof chunk)
            return spool_error(err);
        uint8_t *lines = buffer_reserve(&bin->lines, chunk.size);
        if (!lines)
            return error_no_memory(err);
        if (pread(fileno(sorter->spool), lines, chunk.size, start + (off_t)sizeof chunk) !=
            (ssize_t)chunk.size)
            return spool_error(err);
        status = data_writer_put(writer, slice_of(lines, chunk.size), chunk.row_count, err);
    }
    return status;
}

static int write_partition(void *context, size_t number, struct error *err)
{
    struct sorter *sorter = context;
    struct revision *revision = sorter->revision;
    struct partition *partition = &revision->offered[number];
    struct bin *bin = sorter->bins[number];
    if (!revision->chosen[number])
        return 0;
    struct data_writer writer = {revision->place, &revision->next.table};
    buffer_printf(&writer.stem, "%s/", revision->id.text);
    path_append_partition(&writer.stem, &revision->next, partition);
    buffer_printf(&writer.stem, "part-%05zu", number);
    int status = copy_chunks(sorter, bin, &writer, err) == 0 ? data_writer_end(&writer, err) : -1;
    partition->location = revision->next.location;
    pthread_mutex_lock(&sorter->mutex);
    if (status == 0)
        status = data_writer_hand_over(&writer, partition, sorter->arena, err);
    pthread_mutex_unlock(&sorter->mutex);
    data_writer_free(&writer);
    buffer_free(&bin->lines);
    return status;
}

static int compare_bins(const void *left, const void *right)
{
    return partition_compare(*(struct bin *const *)left, *(struct bin *const *)right);
}

int sorter_finish(struct sorter *sorter, const atomic_bool *stopping, struct error *err)
{
    struct revision *revision = sorter->revision;
    struct partition *offered = arena_array(sorter->arena, sorter->bin_count, sizeof *offered);
    if (!offered)
        return error_no_memory(err);
    qsort(sorter->bins, sorter->bin_count, sizeof(struct bin *), compare_bins);
    for (size_t i = 0; i < sorter->bin_count; i++)
        offered[i] = sorter->bins[i]->partition;
    if (revision_choose(revision, offered, sorter->bin_count, err) != 0)
        return -1;
    struct tasks tasks = {write_partition, sorter, sorter->bin_count, revision->place.store->max_parallel,
                          stopping};
    return revision_copies_data(revision) ? tasks_run(&tasks, err) : 0;
}

#include "ingest/status_board.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct status {
    _Atomic uint64_t lsn;
    _Atomic int64_t fresh_as_of_us;
    struct status_totals totals;

    pthread_mutex_t mutex; /* for all that follows */
    struct progress progress;
    struct source_row *sources;
    size_t source_count;
    struct batch_row batches[STATUS_MAX_BATCHES]; /* rings, with the number of rows that were ever added */
    struct reject_row rejects[STATUS_MAX_REJECTS];
    size_t batch_count, reject_count;
    size_t source_changes, reject_changes;
};

struct status *status_create(struct error *err)
{
    struct status *status = calloc(1, sizeof *status);
    if (status)
        pthread_mutex_init(&status->mutex, NULL);
    else
        error_no_memory(err);
    return status;
}

void status_destroy(struct status *status)
{
    pthread_mutex_destroy(&status->mutex);
    free(status->sources);
    free(status);
}

void status_set_sources(struct status *status, struct source_row *rows, size_t count)
{
    pthread_mutex_lock(&status->mutex);
    struct source_row *old = status->sources;
    status->sources = rows;
    status->source_count = count;
    status->source_changes++;
    pthread_mutex_unlock(&status->mutex);
    free(old);
}

void status_add_batch(struct status *status, const struct batch_row *row)
{
    pthread_mutex_lock(&status->mutex);
    status->totals.rows += (uint64_t)row->rows;
    if (status->batch_count == 0 ||
        status->batches[(status->batch_count - 1) % STATUS_MAX_BATCHES].batch != row->batch)
        histogram_add(&status->totals.batches, row->duration_us);
    status->batches[status->batch_count++ % STATUS_MAX_BATCHES] = *row;
    pthread_mutex_unlock(&status->mutex);
}

static bool same_event(const struct reject_row *a, const struct reject_row *b)
{
    return a->offset == b->offset && a->partition == b->partition && strcmp(a->topic, b->topic) == 0 &&
           strcmp(a->table, b->table) == 0 && strcmp(a->schema, b->schema) == 0;
}

void status_add_reject(struct status *status, const struct reject_row *row)
{
    pthread_mutex_lock(&status->mutex);
    size_t held = status->reject_count < STATUS_MAX_REJECTS ? status->reject_count : STATUS_MAX_REJECTS;
    size_t place = 0;
    while (place < held && !same_event(&status->rejects[place], row))
        place++;
    status->rejects[place < held ? place : status->reject_count++ % STATUS_MAX_REJECTS] = *row;
    status->reject_changes++;
    status->totals.rejects += place == held;
    pthread_mutex_unlock(&status->mutex);
}

const struct status_totals *status_totals(const struct status *status)
{
    return &status->totals;
}

struct status_marks status_marks(struct status *status)
{
    pthread_mutex_lock(&status->mutex);
    struct status_marks marks = {status->source_changes, status->batch_count, status->reject_changes};
    pthread_mutex_unlock(&status->mutex);
    return marks;
}

/* Copies the last rows of the `total` that were added to a ring, and unlocks. */
static void *copy_and_unlock(struct status *status, const void *ring, size_t capacity, size_t total,
                             size_t row_size, struct arena *arena, size_t *count)
{
    *count = total < capacity ? total : capacity;
    uint8_t *rows = arena_alloc(arena, *count * row_size + 1);
    for (size_t i = 0; rows && i < *count; i++)
        memcpy(rows + i * row_size, (const uint8_t *)ring + (total - *count + i) % capacity * row_size,
               row_size);
    pthread_mutex_unlock(&status->mutex);
    return rows;
}

int status_sources(struct status *status, struct arena *arena, struct source_row **rows, size_t *count,
                   struct error *err)
{
    pthread_mutex_lock(&status->mutex);
    size_t total = status->source_count;
    *rows = copy_and_unlock(status, status->sources, total, total, sizeof **rows, arena, count);
    return *rows ? 0 : error_no_memory(err);
}

int status_batches(struct status *status, struct arena *arena, struct batch_row **rows, size_t *count,
                   struct error *err)
{
    pthread_mutex_lock(&status->mutex);
    *rows = copy_and_unlock(status, status->batches, STATUS_MAX_BATCHES, status->batch_count, sizeof **rows,
                            arena, count);
    return *rows ? 0 : error_no_memory(err);
}

int status_rejects(struct status *status, struct arena *arena, struct reject_row **rows, size_t *count,
                   struct error *err)
{
    pthread_mutex_lock(&status->mutex);
    *rows = copy_and_unlock(status, status->rejects, STATUS_MAX_REJECTS, status->reject_count, sizeof **rows,
                            arena, count);
    return *rows ? 0 : error_no_memory(err);
}

static bool read_number(const char *from, const char *to, int base, size_t max_digits, uint64_t *number)
{
    for (const char *c = from; c < to; c++)
        if (!(base == 16 ? isxdigit((unsigned char)*c) : isdigit((unsigned char)*c)))
            return false;
    *number = strtoull(from, NULL, base);
    return from < to && (size_t)(to - from) <= max_digits;
}

static bool read_lsn(const char *text, uint64_t *lsn)
{
    const char *slash = strchr(text, '/');
    uint64_t high, low;
    if (!slash || !read_number(text, slash, 16, 8, &high) ||
        !read_number(slash + 1, text + strlen(text), 16, 8, &low))
        return false;
    *lsn = high << 32 | low;
    return true;
}

/* MySQL's UUID:NUMBER, also with ranges, of which the last counts; or MariaDB's DOMAIN-SERVER-NUMBER. */
static bool read_gtid(const char *text, struct gtid *gtid)
{
    enum { UUID_BYTES = 36, MAX_DIGITS = 19 };
    const char *end = text + strlen(text), *last = end;
    while (last > text && last[-1] != '-' && last[-1] != ':')
        last--;
    size_t size = strspn(text, "0123456789abcdefABCDEF-");
    uint64_t unused;
    if (size != UUID_BYTES || text[size] != ':') {
        size = strcspn(text, "-");
        if (last <= text + size + 1 || last[-1] != '-' || !read_number(text, text + size, 10, 10, &unused) ||
            !read_number(text + size + 1, last - 1, 10, 10, &unused))
            return false;
    } else if (text[size + strspn(text + size, "0123456789:-")]) {
        return false;
    }
    *gtid = (struct gtid){0};
    for (size_t i = 0; i < size; i++)
        gtid->server[i] = (char)tolower((unsigned char)text[i]);
    return read_number(last, end, 10, MAX_DIGITS, &gtid->number);
}

static size_t find_server(const struct progress *progress, const struct gtid *gtid)
{
    size_t i = 0;
    while (i < progress->gtid_count && strcmp(progress->gtids[i].server, gtid->server) != 0)
        i++;
    return i;
}

static bool copy_position(struct slice position, char text[static POSITION_MAX_BYTES + 1])
{
    if (position.size == 0 || position.size > POSITION_MAX_BYTES || memchr(position.data, 0, position.size))
        return false;
    memcpy(text, position.data, position.size);
    text[position.size] = '\0';
    return true;
}

void progress_reach_lsn(struct progress *progress, uint64_t lsn)
{
    if (lsn > progress->lsn)
        progress->lsn = lsn;
}

void progress_reach_gtid(struct progress *progress, struct slice text)
{
    struct gtid gtid;
    if (!copy_position(text, progress->text) || !read_gtid(progress->text, &gtid))
        return;
    size_t place = find_server(progress, &gtid);
    if (place == PROGRESS_MAX_SERVERS) /* The server that was met first is forgotten. */
        memmove(progress->gtids, progress->gtids + 1, --place * sizeof gtid);
    else if (place == progress->gtid_count)
        progress->gtid_count++;
    else if (gtid.number < progress->gtids[place].number)
        return;
    progress->gtids[place] = gtid;
}

void progress_reach_time(struct progress *progress, int64_t source_us)
{
    if (source_us > progress->fresh_as_of_us)
        progress->fresh_as_of_us = source_us;
}

void progress_print(const struct progress *progress, char text[static POSITION_MAX_BYTES + 1])
{
    if (progress->lsn)
        snprintf(text, POSITION_MAX_BYTES + 1, "%" PRIX64 "/%" PRIX64, progress->lsn >> 32,
                 progress->lsn & UINT32_MAX);
    else
        memcpy(text, progress->text, sizeof progress->text);
}

void status_set_progress(struct status *status, const struct progress *progress)
{
    status->lsn = progress->lsn;
    status->fresh_as_of_us = progress->fresh_as_of_us;
    if (progress->gtid_count == 0)
        return;
    pthread_mutex_lock(&status->mutex);
    status->progress = *progress;
    pthread_mutex_unlock(&status->mutex);
}

int status_reached(struct status *status, struct slice position, struct error *err)
{
    char text[POSITION_MAX_BYTES + 1];
    uint64_t lsn;
    struct gtid gtid;
    bool fits = copy_position(position, text);
    if (fits && read_lsn(text, &lsn))
        return status->lsn >= lsn;
    if (!fits || !read_gtid(text, &gtid))
        return error_set(err, "22023", "Give a PostgreSQL LSN, such as 0/16B3748, or one GTID.",
                         "invalid source position");
    pthread_mutex_lock(&status->mutex);
    size_t place = find_server(&status->progress, &gtid);
    bool reached = place < status->progress.gtid_count && status->progress.gtids[place].number >= gtid.number;
    pthread_mutex_unlock(&status->mutex);
    return reached;
}

int64_t status_fresh_as_of_us(struct status *status)
{
    return status->fresh_as_of_us;
}

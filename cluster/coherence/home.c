/* The home's side of coherence: it lends lines, and invalidates them before an epoch that changes them counts
 * as applied. It pins every epoch that a reader anywhere has, so the images are there when they are asked
 * for. */
#include "cluster/parts.h"

#include "base/order.h"

#include <stdlib.h>

enum { INV_MAX_BYTES = 256 << 10, SWEEP_FROM_ENTRIES = 1024 };

struct served_epoch {
    uint64_t epoch;
    struct snapshot *snapshot;
};

static struct served_epoch *served_epochs(const struct cluster *cluster, size_t *count)
{
    *count = cluster->served.size / sizeof(struct served_epoch);
    return (struct served_epoch *)(void *)cluster->served.data;
}

int home_serve(struct cluster *cluster, uint64_t epoch, struct error *err)
{
    struct served_epoch served = {epoch, sharing_create_snapshot(cluster->store, err)};
    if (!served.snapshot)
        return -1;
    sharing_pin(served.snapshot, epoch);
    pthread_mutex_lock(&cluster->mutex);
    buffer_append(&cluster->served, &served, sizeof served);
    bool failed = cluster->served.failed;
    cluster->served.failed = false;
    pthread_mutex_unlock(&cluster->mutex);
    if (!failed)
        return 0;
    snapshot_destroy(served.snapshot);
    return error_no_memory(err);
}

void home_narrow(struct cluster *cluster, uint64_t end, const uint64_t *pinned, size_t pinned_count)
{
    uint64_t floor = sharing_floor(cluster->store);
    size_t count, kept = 0;
    pthread_mutex_lock(&cluster->mutex);
    struct served_epoch *served = served_epochs(cluster, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t epoch = served[i].epoch;
        bool is_wanted =
            !pinned || epoch == end - 1 || bsearch(&epoch, pinned, pinned_count, sizeof epoch, compare_ids);
        if (is_wanted && epoch >= floor && epoch < end)
            served[kept++] = served[i];
        else
            snapshot_destroy(served[i].snapshot);
    }
    cluster->served.size = kept * sizeof *served;
    pthread_mutex_unlock(&cluster->mutex);
}

int home_pin(struct cluster *cluster, struct snapshot *snapshot, uint64_t epoch, struct error *err)
{
    size_t count;
    pthread_mutex_lock(&cluster->mutex);
    const struct served_epoch *served = served_epochs(cluster, &count);
    while (count > 0 && served[count - 1].epoch != epoch)
        count--;
    if (count > 0)
        sharing_pin(snapshot, epoch);
    pthread_mutex_unlock(&cluster->mutex);
    if (count > 0)
        return 0;
    return error_set(err, "72000", "Keep transactions shorter, or raise --memory.",
                     "snapshot too old: another node no longer has its rows");
}

/* Under the directory's mutex, either the writer's change is seen here or the new sharer is seen there. */
static int lend(struct cluster *cluster, size_t sharer, const Peer__Message *get, uint8_t *lines,
                uint64_t *open, struct error *err)
{
    struct line_owner owner = {get->table, get->contents, {get->copy}};
    const struct shard *shard = sharing_find_shard(cluster->lending_snapshot, &owner);
    for (size_t i = 0; i < get->n_lines; i++) {
        bool is_newest;
        pthread_mutex_lock(&cluster->directory.mutex);
        const struct line *line =
            shard ? sharing_read(cluster->lending_snapshot, shard, get->lines[i], &is_newest) : NULL;
        if (line && is_newest && get->mask >> i & 1 &&
            directory_add(&cluster->directory, (struct line_name){get->copy, get->lines[i]}, sharer))
            *open |= UINT64_C(1) << i;
        pthread_mutex_unlock(&cluster->directory.mutex);
        if (!line)
            return error_set(err, "XX000", NULL, "another node does not have a line that it should");
        memcpy(lines + i * LINE_BYTES, line, LINE_BYTES);
    }
    return 0;
}

bool home_take_get(struct cluster *cluster, size_t from, const Peer__Message *get)
{
    if (get->n_lines == 0 || get->n_lines > FETCH_MAX_LINES)
        return false;
    uint8_t lines[FETCH_MAX_LINES * LINE_BYTES];
    struct error err;
    Peer__Message put = MESSAGE(PUT, .request = get->request);
    Peer__Failure failure;
    if (home_pin(cluster, cluster->lending_snapshot, get->epoch, &err) == 0 &&
        lend(cluster, from, get, lines, &put.mask, &err) == 0)
        put.data = field_of(slice_of(lines, get->n_lines * LINE_BYTES));
    else
        *(put.failure = &failure) = failure_of(&err);
    snapshot_unpin(cluster->lending_snapshot);
    cluster->messages_sent++;
    post_in_view(cluster, cluster->view.number, cluster->place, from, &put);
    return true;
}

struct invalidation {
    struct cluster *cluster;
    bool failed;
    struct buffer lines[CLUSTER_MAX_MEMBERS];
};

static void send_inv(struct invalidation *invalidation, size_t sharer)
{
    struct cluster *cluster = invalidation->cluster;
    struct buffer *lines = &invalidation->lines[sharer];
    Peer__Message inv = MESSAGE(INV, .epoch = cluster->epoch.number);
    inv.lines = numbers_in(lines, &inv.n_lines);
    if (lines->failed)
        cluster->is_broken = invalidation->failed = true; /* The sharer is no longer in the directory. */
    if (inv.n_lines > 0) {
        post(cluster, sharer, &inv);
        cluster->epoch.invacks_due++;
    }
    buffer_free(lines);
}

/* The directory of a later view is not this epoch's to empty: the epoch would be discarded with its INVs
 * unsent. */
static void invalidate_line(void *context, uint64_t copy_id, line_id id)
{
    struct invalidation *invalidation = context;
    struct cluster *cluster = invalidation->cluster;
    struct line_name name = {copy_id, id};
    pthread_mutex_lock(&cluster->directory.mutex);
    invalidation->failed |= cluster->directory.view_number != cluster->work_view.number;
    uint64_t sharers = invalidation->failed ? 0 : directory_take(&cluster->directory, name);
    pthread_mutex_unlock(&cluster->directory.mutex);
    for (size_t i = 0; sharers && i < cluster->work_view.count; i++) {
        if (!(sharers & sharer_bit(i)) || i == cluster->work_place)
            continue;
        buffer_append(&invalidation->lines[i], &name, sizeof name);
        if (invalidation->lines[i].size >= INV_MAX_BYTES)
            send_inv(invalidation, i);
    }
}

static size_t count_shared(struct cluster *cluster, size_t *swept_count)
{
    pthread_mutex_lock(&cluster->directory.mutex);
    size_t count = cluster->directory.count;
    *swept_count = cluster->directory.swept_count;
    pthread_mutex_unlock(&cluster->directory.mutex);
    return count;
}

int home_invalidate(struct cluster *cluster, struct error *err)
{
    size_t swept_count;
    if (count_shared(cluster, &swept_count) == 0)
        return 0;
    struct invalidation invalidation = {cluster};
    sharing_visit_changed(cluster->epoch.transaction, invalidate_line, &invalidation);
    for (size_t i = 0; i < cluster->work_view.count; i++)
        send_inv(&invalidation, i);
    return invalidation.failed ? error_set(err, "40003", NULL, "the view has ended") : 0;
}

struct own_copies {
    uint64_t self;
    struct buffer ids;
};

static int list_own_copy(void *context, const struct shard_info *shard)
{
    struct own_copies *own = context;
    for (size_t i = 0; i < shard->copy_count; i++)
        if (shard->copies[i].home == own->self)
            buffer_append(&own->ids, &shard->copies[i].id, sizeof(uint64_t));
    return 0;
}

void home_forget_dropped(struct cluster *cluster)
{
    size_t swept_count, count = count_shared(cluster, &swept_count);
    if (count < SWEEP_FROM_ENTRIES || count < 2 * swept_count)
        return;
    struct own_copies own = {cluster->relay.self};
    struct error ignored;
    struct transaction *transaction = transaction_begin(cluster->store, &ignored);
    placement_visit(transaction, list_own_copy, &own);
    transaction_discard(transaction);
    uint64_t *ids = numbers_in(&own.ids, &count);
    if (count > 0)
        qsort(ids, count, sizeof *ids, compare_ids);
    pthread_mutex_lock(&cluster->directory.mutex);
    if (!own.ids.failed)
        directory_sweep(&cluster->directory, ids, count);
    pthread_mutex_unlock(&cluster->directory.mutex);
    buffer_free(&own.ids);
}

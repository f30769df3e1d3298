/* Where shards belong, and the sequencer's work of bringing them there, about a shard's worth in an epoch. */
#include "cluster/parts.h"

#include "base/log.h"

enum { ROOM_PERCENT = 90, LOOK_AGAIN_US = 5000000 };

static size_t wanted_copies(const struct cluster_view *view, int copies, size_t member_count)
{
    size_t wanted = copies == COPIES_ALL ? member_count : copies > 0 ? (size_t)copies : view->copies;
    return wanted < member_count ? wanted : member_count;
}

size_t balance_place(struct relay *relay, uint64_t shard_id, int copies, uint64_t homes[SHARD_MAX_COPIES])
{
    const struct cluster_view *view = &CLUSTER_OF(relay, relay)->work_view;
    size_t places[CLUSTER_MAX_MEMBERS];
    size_t count = wanted_copies(view, copies, view_rank(view, shard_id, places));
    for (size_t i = 0; i < count; i++)
        homes[i] = view->members[places[i]].id;
    return count;
}

struct search {
    struct cluster *cluster;
    uint64_t room_bytes[CLUSTER_MAX_MEMBERS];
    size_t passed;
    struct shard_info shard;
    uint64_t homes[SHARD_MAX_COPIES];
    size_t home_count;
};

static bool has_copy(const struct shard_info *shard, uint64_t member_id)
{
    for (size_t i = 0; i < shard->copy_count; i++)
        if (shard->copies[i].home == member_id)
            return true;
    return false;
}

/* The best members that have the shard or have room for it. Draining ones keep it if there are too few. */
static void choose_homes(struct search *search, const struct shard_info *shard)
{
    const struct cluster_view *view = &search->cluster->work_view;
    size_t places[CLUSTER_MAX_MEMBERS], ranked = view_rank(view, shard->id, places);
    size_t wanted = wanted_copies(view, shard->table->copies, ranked);
    search->home_count = 0;
    for (size_t i = 0; i < ranked && search->home_count < wanted; i++)
        if (has_copy(shard, view->members[places[i]].id) || search->room_bytes[places[i]] > 2 * shard->bytes)
            search->homes[search->home_count++] = view->members[places[i]].id;
    for (size_t i = 0; i < view->count && search->home_count < wanted && ranked < view->count; i++)
        if (view->members[i].draining && has_copy(shard, view->members[i].id))
            search->homes[search->home_count++] = view->members[i].id;
}

static int find_misplaced(void *context, const struct shard_info *shard)
{
    struct search *search = context;
    if (search->passed++ < search->cluster->lead.balance_cursor)
        return 0;
    choose_homes(search, shard);
    bool is_misplaced = search->home_count != shard->copy_count;
    for (size_t i = 0; i < search->home_count; i++)
        is_misplaced |= !has_copy(shard, search->homes[i]);
    search->shard = *shard;
    return is_misplaced;
}

/* Returns false until every member's figures have come with a beat. */
static bool measure_room(struct cluster *cluster, struct search *search)
{
    pthread_mutex_lock(&cluster->mutex);
    bool is_known = cluster->view.number == cluster->work_view.number;
    for (size_t i = 0; is_known && i < cluster->view.count; i++) {
        uint64_t used = cluster->figures[i][FIGURE_MEMORY_BYTES];
        uint64_t limit = cluster->figures[i][FIGURE_MEMORY_LIMIT_BYTES] / 100 * ROOM_PERCENT;
        search->room_bytes[i] = limit > used ? limit - used : 0;
        is_known = limit > 0;
    }
    pthread_mutex_unlock(&cluster->mutex);
    return is_known;
}

static int find_on_draining(void *view, const struct shard_info *shard)
{
    const struct cluster_view *members = view;
    for (size_t i = 0; i < shard->copy_count; i++)
        if (members->members[view_find(members, shard->copies[i].home)].draining)
            return 1;
    return 0;
}

/* The last checkpoint has parts on nodes that have gone or are going, so another is taken. */
static void rest(struct cluster *cluster, struct transaction *transaction)
{
    struct leadership *lead = &cluster->lead;
    bool some_drain = false, some_stay = false;
    for (size_t i = 0; i < cluster->work_view.count; i++)
        *(cluster->work_view.members[i].draining ? &some_drain : &some_stay) = true;
    lead->is_balanced = true;
    lead->balance_due_us = cluster_now_us(cluster) + LOOK_AGAIN_US;
    if (some_drain && some_stay && !lead->is_parting &&
        !placement_visit(transaction, find_on_draining, &cluster->work_view))
        lead->is_parting = lead->wants_checkpoint = true;
    if (lead->has_moved && cluster->kept_checkpoints[0])
        lead->wants_checkpoint = true;
    lead->has_moved = false;
}

static int move_shards(struct cluster *cluster, struct transaction *transaction, struct search *search,
                       struct error *err)
{
    struct leadership *lead = &cluster->lead;
    for (uint64_t moved_bytes = 0; moved_bytes < cluster->options.shard_bytes;) {
        search->passed = 0;
        if (!placement_visit(transaction, find_misplaced, search)) {
            if (lead->balance_cursor == 0)
                rest(cluster, transaction);
            lead->balance_cursor = 0;
            return 0;
        }
        lead->balance_cursor = search->passed;
        lead->has_moved = true;
        moved_bytes += search->shard.bytes + LINE_BYTES;
        if (placement_move(transaction, &search->shard, search->homes, search->home_count, err) != 0)
            return -1;
    }
    return 0;
}

static void end_step(struct cluster *cluster, int status, const char *deed, struct error *err)
{
    if (sequencer_finish(cluster, status, err) == 0 || error_is(err, "40003") || error_is(err, "57P01"))
        return;
    log_line(LOG_WARNING, "shards could not be %s for now: %s", deed, err->message);
    cluster->lead.retry_us = cluster_now_us(cluster) + LOOK_AGAIN_US;
}

bool balance_step(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    struct error err;
    if (lead->wants_split && cluster_now_us(cluster) >= lead->retry_us) {
        lead->wants_split = false;
        end_step(cluster, placement_split(cluster_begin(cluster), cluster->options.shard_bytes, &err),
                 "split", &err);
    }
    struct search search;
    search.cluster = cluster;
    int64_t now_us = cluster_now_us(cluster);
    if (now_us < lead->retry_us || (lead->is_balanced && now_us < lead->balance_due_us) ||
        !measure_room(cluster, &search))
        return false;
    lead->is_balanced = false;
    end_step(cluster, move_shards(cluster, cluster_begin(cluster), &search, &err), "moved", &err);
    return !lead->is_balanced;
}

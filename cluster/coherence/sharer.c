/* The reader's side of coherence: lines come from the cache, or else from their home. */
#include "cluster/parts.h"

static int check_lease(struct line_source *source, struct error *err)
{
    struct cluster *cluster = CLUSTER_OF(source, source);
    if (cluster_now_us(cluster) < cluster->serve_until_us)
        return 0;
    return error_set(err, "57P03", "Try another node, or again shortly.",
                     "the node is out of touch with its cluster, so its rows may be stale");
}

static bool is_reachable(const struct cluster *cluster, uint64_t member_id)
{
    for (const _Atomic uint64_t *id = cluster->reachable; *id; id++)
        if (*id == member_id)
            return true;
    return false;
}

/* A node keeps to one copy, so that its cache serves, and different nodes keep to different ones. */
static const struct copy *choose_copy(struct line_source *source, const struct copy *copies, size_t count)
{
    struct cluster *cluster = CLUSTER_OF(source, source);
    for (size_t i = 0; i < count; i++) {
        const struct copy *copy = &copies[(cluster->preference + i) % count];
        if (is_reachable(cluster, copy->home))
            return copy;
    }
    /* A link that is lost may yet be mended. */
    const struct copy *chosen = NULL;
    pthread_mutex_lock(&cluster->mutex);
    for (size_t i = 0; i < count; i++)
        if (view_find(&cluster->view, copies[i].home) != NO_MEMBER)
            chosen = &copies[i];
    pthread_mutex_unlock(&cluster->mutex);
    return chosen;
}

static struct line_name name_of(const struct line_request *request, size_t number)
{
    return (struct line_name){request->owner.copy.id, request->ids[number]};
}

static void send_get(struct cluster *cluster, uint64_t view_number, const struct waiter *waiter)
{
    const struct line_request *request = waiter->lines_wanted;
    uint64_t cached = 0;
    for (size_t i = 0; i < request->count; i++)
        if (line_cache_reserve(cluster->cache, name_of(request, i), request->epoch, request->scanning,
                               waiter->request))
            cached |= UINT64_C(1) << i;
    cluster->messages_sent++;
    post_in_view(cluster, view_number, NO_MEMBER, waiter->member,
                 &MESSAGE(GET, .epoch = request->epoch, .request = waiter->request,
                          .table = request->owner.table_id, .contents = request->owner.contents_id,
                          .copy = request->owner.copy.id, .n_lines = request->count,
                          .lines = (uint64_t *)request->ids, .mask = cached));
}

/* Over a link that is already lost, this waits for the next view. */
static enum waiter_outcome ask_home(struct cluster *cluster, struct waiter *waiter, int64_t limit_us)
{
    const struct line_request *request = waiter->lines_wanted;
    pthread_mutex_lock(&cluster->mutex);
    uint64_t view_number = cluster->view.number;
    size_t home = view_find(&cluster->view, request->owner.copy.home);
    if (home != NO_MEMBER)
        waiter_add(cluster, waiter, home);
    pthread_mutex_unlock(&cluster->mutex);
    if (home == NO_MEMBER)
        return LINK_LOST;
    send_get(cluster, view_number, waiter);
    enum waiter_outcome outcome = waiter_wait(cluster, waiter, request->patience, limit_us);
    for (size_t i = 0; outcome != ANSWERED && i < request->count; i++)
        line_cache_fill(cluster->cache, name_of(request, i), waiter->request, NULL, 0);
    return outcome;
}

static int fetch_lines(struct line_source *source, const struct line_request *request, struct line *lines,
                       struct error *err)
{
    struct cluster *cluster = CLUSTER_OF(source, source);
    if (line_cache_read(cluster->cache, name_of(request, 0), request->epoch, request->scanning, lines))
        return 1;
    if (request->patience->never_waits)
        return 0;
    struct waiter waiter = {.err = err, .lines_wanted = request, .lines = lines};
    int64_t limit_us = cluster_now_us(cluster) + (int64_t)CLUSTER_FETCH_MS * 1000;
    enum waiter_outcome outcome;
    while ((outcome = ask_home(cluster, &waiter, limit_us)) == VIEW_ENDED)
        continue;
    if (outcome == LINK_LOST)
        return error_set(err, HOME_IS_GONE, "Try again.",
                         "the node whose rows were being read has been lost");
    return outcome == ANSWERED ? (int)request->count : -1;
}

struct line_source sharer_source(void)
{
    return (struct line_source){check_lease, choose_copy, fetch_lines};
}

static bool take_lines(struct cluster *cluster, const struct waiter *waiter, const Peer__Message *put)
{
    const struct line_request *request = waiter->lines_wanted;
    if (put->data.len != request->count * LINE_BYTES)
        return false;
    memcpy(waiter->lines, put->data.data, put->data.len);
    for (size_t i = 0; i < request->count; i++)
        if (waiter->lines[i].id != request->ids[i] ||
            waiter->lines[i].shard_id != (uint32_t)request->owner.copy.id)
            return false;
    for (size_t i = 0; i < request->count; i++)
        line_cache_fill(cluster->cache, name_of(request, i), waiter->request, &waiter->lines[i],
                        put->mask >> i & 1 ? UINT64_MAX : request->epoch + 1);
    return true;
}

bool sharer_take_put(struct cluster *cluster, size_t from, const Peer__Message *put)
{
    pthread_mutex_lock(&cluster->mutex);
    struct waiter *waiter = waiter_find(cluster, put->request, from);
    bool is_sound = !waiter || (waiter->lines_wanted && (put->failure || take_lines(cluster, waiter, put)));
    if (waiter && is_sound) {
        if (put->failure)
            failure_describe(put->failure, waiter->err);
        waiter_finish(cluster, waiter, put->failure ? REFUSED : ANSWERED);
    }
    pthread_mutex_unlock(&cluster->mutex);
    return is_sound;
}

void sharer_take_inv(struct cluster *cluster, size_t from, const Peer__Message *inv)
{
    for (size_t i = 0; i + 1 < inv->n_lines; i += 2)
        line_cache_close(cluster->cache, (struct line_name){inv->lines[i], inv->lines[i + 1]}, inv->epoch,
                         rule_holds(cluster, RULE_SLOTS));
    post_in_view(cluster, cluster->view.number, cluster->place, from, &MESSAGE(INVACK, .epoch = inv->epoch));
}

/* Beats: the sequencer tells each member that the view is whole, and they trade figures.
 *
 * A lease runs from the member's own last stamp that the beat echoes, so a beat that was long on its way, or
 * a process that was stopped, gains nothing. Beats do not go through the writers, whom a large epoch keeps
 * busy. */
#include "cluster/parts.h"

enum { BEAT_EVERY_US = 100000, LEASE_US = CLUSTER_LEASE_MS * 1000 };

static void count_own(struct cluster *cluster, uint64_t figures[FIGURE_COUNT])
{
    struct cache_counts counts = line_cache_count(cluster->cache);
    figures[FIGURE_EPOCH] = cluster->published_epoch;
    figures[FIGURE_MEMORY_BYTES] = store_used_bytes(cluster->store);
    figures[FIGURE_MEMORY_LIMIT_BYTES] = store_budget_bytes(cluster->store);
    figures[FIGURE_CACHE_BYTES] = counts.bytes;
    figures[FIGURE_CACHE_HITS] = counts.hits;
    figures[FIGURE_FETCHES] = counts.fetches;
    figures[FIGURE_INVALIDATIONS] = counts.invalidations;
    figures[FIGURE_MESSAGES_SENT] = cluster->messages_sent;
}

static void note_figures(struct cluster *cluster, size_t first, const uint64_t *figures, size_t count)
{
    pthread_mutex_lock(&cluster->mutex);
    memcpy(cluster->figures[first], figures, count * sizeof *figures);
    pthread_mutex_unlock(&cluster->mutex);
}

static void extend_lease(struct cluster *cluster, int64_t since_us)
{
    if (since_us + LEASE_US > cluster->serve_until_us)
        cluster->serve_until_us = since_us + LEASE_US;
}

void beat_tick(struct cluster *cluster)
{
    int64_t now_us = cluster_now_us(cluster), oldest_us = now_us;
    if (cluster->place != SEQUENCER || now_us < cluster->beat_due_us)
        return;
    for (size_t i = 1; i < cluster->view.count; i++)
        if (cluster->link_lost[i] || cluster->echoes[i] < oldest_us)
            oldest_us = cluster->link_lost[i] ? 0 : cluster->echoes[i];
    bool is_whole = cluster->leading_view == cluster->view.number && oldest_us > 0 &&
                    now_us - oldest_us < (int64_t)LINK_SILENCE_MS * 1000;
    if (is_whole)
        extend_lease(cluster, oldest_us);
    cluster->beat_due_us = now_us + BEAT_EVERY_US;

    uint64_t own[FIGURE_COUNT];
    count_own(cluster, own);
    note_figures(cluster, SEQUENCER, own, FIGURE_COUNT);
    for (size_t i = 1; i < cluster->view.count; i++)
        post_in_view(cluster, cluster->view.number, cluster->place, i,
                     &MESSAGE(BEAT, .stamp = now_us, .echo = cluster->stamps[i], .flag = is_whole,
                              .n_figures = cluster->view.count * FIGURE_COUNT,
                              .figures = (uint64_t *)cluster->figures));
}

bool beat_receive(struct cluster *cluster, size_t from, const Peer__Message *message)
{
    int64_t now_us = cluster_now_us(cluster);
    bool is_beat = message->kind == PEER__KIND__BEAT;
    if ((is_beat ? from : cluster->place) != SEQUENCER || message->echo > now_us ||
        message->n_figures != (is_beat ? cluster->view.count : 1) * FIGURE_COUNT)
        return false;
    note_figures(cluster, is_beat ? 0 : from, message->figures, message->n_figures);
    if (!is_beat) {
        cluster->stamps[from] = message->stamp;
        cluster->echoes[from] = message->echo;
        return true;
    }
    if (message->flag)
        extend_lease(cluster, message->echo);
    uint64_t own[FIGURE_COUNT];
    count_own(cluster, own);
    post_in_view(cluster, cluster->view.number, cluster->place, SEQUENCER,
                 &MESSAGE(BEAT_ACK, .stamp = now_us, .echo = message->stamp, .n_figures = FIGURE_COUNT,
                          .figures = own));
    return true;
}

bool cluster_is_serving(struct cluster *cluster)
{
    return cluster_now_us(cluster) < cluster->serve_until_us && cluster->is_open;
}

void cluster_count(struct cluster *cluster, struct cluster_census *census)
{
    pthread_mutex_lock(&cluster->mutex);
    view_copy(&census->view, &cluster->view);
    census->self = cluster->place;
    memcpy(census->figures, cluster->figures, cluster->view.count * sizeof *cluster->figures);
    pthread_mutex_unlock(&cluster->mutex);
    if (census->self != NO_MEMBER)
        count_own(cluster, census->figures[census->self]);
}

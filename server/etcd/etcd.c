/* Three threads read, register and propose, so that none waits for another's time-outs. */
#include "server/etcd/etcd.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "server/etcd/keys.h"
#include "server/task.h"

#include <stdlib.h>

enum {
    REREAD_MS = 1000, /* a watch at an endpoint that has stopped is silent, so reading is what finds out */
    RENEW_MS = 500,
    RETRY_MS = 200,
};

enum { READER, REGISTRAR, PROPOSER, ROLE_COUNT };

struct etcd {
    struct endpoints endpoints;
    struct gateway gateways[ROLE_COUNT];
    pthread_t threads[ROLE_COUNT];
    size_t thread_count;
    struct reading read, basis; /* the reader's and the proposer's */

    etcd_callback *callback;
    void *context;
    uv_async_t wake;
    struct reading shown; /* the loop's */

    atomic_bool member_changed, proposed;
    pthread_mutex_t mutex; /* of the rest */
    struct reading latest;
    bool unshown;
    struct member member;
    uint64_t basis_number;
    struct cluster_view proposal;
};

/* Ends early once `cue` is set. */
static void pause_for(struct gateway *gateway, int duration_ms, const atomic_bool *cue)
{
    int64_t end_us = clock_monotonic_us() + duration_ms * INT64_C(1000), left_us;
    while (!gateway->cancelled && !gateway->news && !(cue && *cue) &&
           (left_us = end_us - clock_monotonic_us()) > 0)
        gateway_wait(gateway, (int)(left_us / 1000) + 1);
}

static void show_reading(uv_async_t *wake)
{
    struct etcd *etcd = wake->data;
    pthread_mutex_lock(&etcd->mutex);
    bool unshown = etcd->unshown;
    etcd->shown = etcd->latest;
    etcd->unshown = false;
    pthread_mutex_unlock(&etcd->mutex);
    if (unshown)
        etcd->callback(etcd->context, &etcd->shown.view, etcd->shown.registered, etcd->shown.count);
}

static void hand_over(struct etcd *etcd)
{
    pthread_mutex_lock(&etcd->mutex);
    if (etcd->latest.revision == 0 || etcd->latest.digest != etcd->read.digest) {
        etcd->latest = etcd->read;
        etcd->unshown = true;
        uv_async_send(&etcd->wake);
    }
    pthread_mutex_unlock(&etcd->mutex);
}

static void *keep_reading(void *argument)
{
    struct etcd *etcd = argument;
    struct gateway *gateway = &etcd->gateways[READER];
    while (!gateway->cancelled) {
        gateway->news = false;
        bool read = keys_read(gateway, &etcd->read);
        if (read && !etcd->read.view_unreadable)
            hand_over(etcd);
        if (read)
            keys_watch(gateway, etcd->read.revision);
        pause_for(gateway, read ? REREAD_MS : RETRY_MS, NULL);
    }
    return NULL;
}

struct registration {
    struct member member; /* with the id 0 until there is one */
    int64_t lease;
    bool stored;
};

static bool renew_registration(struct gateway *gateway, struct registration *own)
{
    if (own->lease) {
        if (!keys_renew_lease(gateway, &own->lease))
            return false;
        if (!own->lease)
            log_line(LOG_WARNING, "this node's lease in etcd has ended, so it registers again");
    }
    if (!own->lease) {
        own->stored = false;
        if (!keys_grant_lease(gateway, &own->lease))
            return false;
    }
    if (!own->stored)
        own->stored = keys_put_member(gateway, own->lease, &own->member);
    return own->stored;
}

static void *keep_registered(void *argument)
{
    struct etcd *etcd = argument;
    struct gateway *gateway = &etcd->gateways[REGISTRAR];
    struct registration own = {0};
    while (!gateway->cancelled) {
        pthread_mutex_lock(&etcd->mutex);
        own.member = etcd->member;
        if (atomic_exchange(&etcd->member_changed, false))
            own.stored = false;
        pthread_mutex_unlock(&etcd->mutex);
        bool settled = own.member.id == 0 || renew_registration(gateway, &own);
        pause_for(gateway, settled ? RENEW_MS : RETRY_MS, &etcd->member_changed);
    }
    if (own.lease)
        keys_revoke_lease(gateway, own.lease);
    return NULL;
}

/* The view is read first, so that only one which was understood is ever replaced. */
static void *send_proposals(void *argument)
{
    struct etcd *etcd = argument;
    struct gateway *gateway = &etcd->gateways[PROPOSER];
    while (!gateway->cancelled) {
        pause_for(gateway, REREAD_MS, &etcd->proposed);
        pthread_mutex_lock(&etcd->mutex);
        bool proposed = atomic_exchange(&etcd->proposed, false);
        uint64_t basis_number = etcd->basis_number;
        struct cluster_view next = etcd->proposal;
        pthread_mutex_unlock(&etcd->mutex);
        if (proposed && keys_read(gateway, &etcd->basis) && !etcd->basis.view_unreadable &&
            etcd->basis.view.number == basis_number) {
            /* One that came during the reading is newer, and the reading serves it too if its basis is the
             * same. */
            pthread_mutex_lock(&etcd->mutex);
            bool current = etcd->basis_number == basis_number;
            if (current && atomic_exchange(&etcd->proposed, false))
                next = etcd->proposal;
            pthread_mutex_unlock(&etcd->mutex);
            if (current)
                keys_swap_view(gateway, etcd->basis.view_revision, &next);
        }
    }
    return NULL;
}

void etcd_register(struct etcd *etcd, const struct member *member)
{
    pthread_mutex_lock(&etcd->mutex);
    etcd->member = *member;
    etcd->member_changed = true;
    pthread_mutex_unlock(&etcd->mutex);
    gateway_wake(&etcd->gateways[REGISTRAR]);
}

void etcd_propose(struct etcd *etcd, uint64_t basis_number, const struct cluster_view *next)
{
    pthread_mutex_lock(&etcd->mutex);
    etcd->basis_number = basis_number;
    etcd->proposal = *next;
    etcd->proposed = true;
    pthread_mutex_unlock(&etcd->mutex);
    gateway_wake(&etcd->gateways[PROPOSER]);
}

static int start(struct etcd *etcd, const struct etcd_options *options, struct error *err)
{
    static const struct {
        const char *name;
        void *(*body)(void *);
    } roles[ROLE_COUNT] = {[READER] = {"ectype-watch", keep_reading},
                           [REGISTRAR] = {"ectype-lease", keep_registered},
                           [PROPOSER] = {"ectype-propose", send_proposals}};
    if (endpoints_read(&etcd->endpoints, options, err) != 0)
        return -1;
    etcd->gateways[READER].speaks = true;
    for (; etcd->thread_count < ROLE_COUNT; etcd->thread_count++) {
        size_t role = etcd->thread_count;
        if (gateway_open(&etcd->gateways[role], &etcd->endpoints, err) != 0 ||
            thread_start_for_sql(&etcd->threads[role], roles[role].name, roles[role].body, etcd, err) != 0)
            return -1;
    }
    return 0;
}

struct etcd *etcd_open(uv_loop_t *loop, const struct etcd_options *options, etcd_callback *callback,
                       void *context, struct error *err)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        error_describe(err, "53000", NULL, "could not start libcurl");
        return NULL;
    }
    struct etcd *etcd = calloc(1, sizeof *etcd);
    int failure = etcd ? uv_async_init(loop, &etcd->wake, show_reading) : UV_ENOMEM;
    if (failure) {
        error_describe(err, "53000", NULL, "could not prepare for etcd: %s", uv_strerror(failure));
        free(etcd);
        curl_global_cleanup();
        return NULL;
    }
    etcd->wake.data = etcd;
    etcd->callback = callback;
    etcd->context = context;
    pthread_mutex_init(&etcd->mutex, NULL);
    if (start(etcd, options, err) == 0)
        return etcd;
    etcd_close(etcd);
    return NULL;
}

static void free_etcd(uv_handle_t *wake)
{
    free(wake->data);
}

void etcd_close(struct etcd *etcd)
{
    if (!etcd)
        return;
    for (size_t role = 0; role < etcd->thread_count; role++)
        gateway_cancel(&etcd->gateways[role]);
    for (size_t role = 0; role < etcd->thread_count; role++)
        pthread_join(etcd->threads[role], NULL);
    for (size_t role = 0; role < ROLE_COUNT; role++)
        gateway_close(&etcd->gateways[role]);
    curl_global_cleanup();
    arena_free(&etcd->endpoints.arena);
    pthread_mutex_destroy(&etcd->mutex);
    uv_close((uv_handle_t *)&etcd->wake, free_etcd);
}

#include "ingest/discovery/discovery.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"
#include "base/strings.h"
#include "ingest/discovery/announcement.h"
#include "ingest/discovery/define.h"
#include "ingest/discovery/probe.h"
#include "ingest/discovery/topics.h"
#include "ingest/format/registry.h"
#include "ingest/status_board.h"
#include "ingest/wake.h"
#include "storage/snapshot.h"

#include <poll.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TICK_MS = DECODER_RETRY_MS, KAFKA_LIST_EVERY_US = 1000000, ITEMS_PER_TURN = 4096 };

struct candidate {
    struct candidate *next;
    struct topic_probe *probe;
    bool reported;
    char topic[TOPIC_MAX_BYTES + 1];
};

struct discovery {
    struct ingest *ingest;
    struct snapshot *snapshot;
    struct event_log *log;
    struct topic_lister *lister;
    struct schema_registry *registry;
    char prefix[TOPIC_MAX_BYTES + 1], transaction_topic[TOPIC_MAX_BYTES + 1];
    int64_t list_every_us, list_due_us;
    bool has_listed;
    uint64_t swept_version; /* of the catalog, when retired tables were last looked for */
    void *seen;             /* a tsearch() tree of the names that have been dealt with, or are candidates */
    struct candidate *candidates;

    int wake_fd;
    pthread_t thread;
    bool has_thread;
    atomic_bool starting, stopping;
};

static void report(struct discovery *discovery, const char *topic, const struct probe_fault *fault)
{
    const struct error *cause = &fault->cause;
    struct reject_row row = {
        .partition = fault->partition, .offset = fault->offset, .rejected_us = clock_wall_us()};
    snprintf(row.topic, sizeof row.topic, "%s", topic);
    snprintf(row.sqlstate, sizeof row.sqlstate, "%s", cause->sqlstate);
    snprintf(row.cause, sizeof row.cause, "no table was made for the topic: %s", cause->message);
    snprintf(row.hint, sizeof row.hint, "%s", cause->hint);
    status_add_reject(ingest_own_status(discovery->ingest), &row);
    log_line(LOG_ERROR, "no table was made for topic \"%s\": %s%s%s", topic, cause->message,
             cause->hint[0] ? ". " : "", cause->hint);
}

static bool is_new(const struct discovery *discovery, const char *topic)
{
    struct slice schema, table;
    return topic_split(discovery->prefix, topic, &schema, &table) &&
           strcmp(topic, discovery->transaction_topic) != 0 &&
           !tfind(topic, &discovery->seen, compare_strings);
}

static int add_candidate(struct discovery *discovery, const char *topic, struct error *err)
{
    struct candidate *candidate = calloc(1, sizeof *candidate);
    if (!candidate)
        return error_no_memory(err);
    candidate->probe = probe_open(discovery->log, discovery->registry, discovery->prefix, topic, err);
    if (!candidate->probe) {
        free(candidate);
        return -1;
    }
    snprintf(candidate->topic, sizeof candidate->topic, "%s", topic);
    candidate->next = discovery->candidates;
    discovery->candidates = candidate;
    return 0;
}

static void list_topics(struct discovery *discovery)
{
    struct buffer names = {0}, declared = {0};
    struct probe_fault fault = {.offset = OFFSET_START};
    bool listed = topic_lister_list(discovery->lister, &names), knows_declared = false;
    for (size_t at = 0; listed && at < names.size; at += strlen((const char *)names.data + at) + 1) {
        const char *topic = (const char *)names.data + at;
        if (!is_new(discovery, topic))
            continue;
        knows_declared =
            knows_declared || ingest_list_topics(discovery->ingest, &declared, &fault.cause) == 0;
        char *kept = strdup(topic);
        if (!kept || !tsearch(kept, &discovery->seen, compare_strings))
            free(kept); /* The next listing tries again. */
        else if (!knows_declared || (!string_is_packed_in(topic, buffer_slice(&declared)) &&
                                     add_candidate(discovery, topic, &fault.cause) != 0))
            report(discovery, topic, &fault);
    }
    discovery->has_listed = discovery->has_listed || listed;
    discovery->list_due_us = clock_monotonic_us() + discovery->list_every_us;
    buffer_free(&names);
    buffer_free(&declared);
}

/* The copies of one table take turns: each until its topic says that it is out of date. */
static bool awaits_turn(struct discovery *discovery, const struct table *table)
{
    if (table->lineage.schema_hash != ANNOUNCED_CURRENT)
        return false;
    snapshot_pin(discovery->snapshot);
    const struct table *old =
        catalog_find_table(snapshot_catalog(discovery->snapshot), table->schema, table->name);
    bool waits = old && old->lineage.schema_hash == ANNOUNCED_CURRENT;
    snapshot_unpin(discovery->snapshot);
    for (const struct candidate *other = discovery->candidates; other && !waits; other = other->next) {
        const struct table *rival = probe_table(other->probe);
        waits = rival->lineage.schema_hash == ANNOUNCED_CURRENT && strcmp(rival->name, table->name) == 0 &&
                strcmp(rival->schema, table->schema) == 0 &&
                rival->lineage.place.time_ms < table->lineage.place.time_ms;
    }
    return waits;
}

/* One that a view needs stays, and refuses queries. */
static void drop_retired(struct discovery *discovery)
{
    struct buffer ids = {0};
    snapshot_pin(discovery->snapshot);
    const struct catalog *catalog = snapshot_catalog(discovery->snapshot);
    for (size_t i = 0;
         catalog_version(catalog) != discovery->swept_version && i < catalog_table_count(catalog); i++)
        if (catalog_table_at(catalog, i)->lineage.schema_hash == ANNOUNCED_DROPPED)
            buffer_append_be32(&ids, catalog_table_at(catalog, i)->id);
    discovery->swept_version = catalog_version(catalog);
    snapshot_unpin(discovery->snapshot);
    for (size_t at = 0; at < ids.size; at += sizeof(uint32_t)) {
        struct change change = {CHANGE_DROP_TABLE, .table_id = load_be32(ids.data + at)};
        struct error notice = {0}, err;
        if (ingest_define(discovery->ingest, &change, 1, &notice, &err) != 0)
            log_line(LOG_WARNING, "a table that the source no longer has was not dropped: %s", err.message);
    }
    buffer_free(&ids);
}

/* Returns whether the candidate is done with. A session may have declared a table since the listing. */
static bool make_table(struct discovery *discovery, struct candidate *candidate)
{
    struct buffer declared = {0};
    struct probe_fault fault = {.offset = OFFSET_START};
    if (awaits_turn(discovery, probe_table(candidate->probe)))
        return false;
    int status = ingest_list_topics(discovery->ingest, &declared, &fault.cause);
    if (status == 0 && !string_is_packed_in(candidate->topic, buffer_slice(&declared)))
        status = discovery_define_table(discovery->ingest, discovery->snapshot,
                                        *probe_table(candidate->probe), &fault.cause);
    buffer_free(&declared);
    if (status == 0 || error_is(&fault.cause, "57P01"))
        return true;
    if (error_is(&fault.cause, "42P06") || error_is(&fault.cause, "3F000") ||
        error_is(&fault.cause, "40003") || error_is(&fault.cause, "57P03") || error_is(&fault.cause, "58030"))
        return false; /* The schema has just been made or dropped, or the cluster cannot do it for now. */
    if (!candidate->reported)
        report(discovery, candidate->topic, &fault);
    candidate->reported = true;
    /* Room may yet be made, and a view on the table that is replaced may yet be dropped. */
    return strncmp(fault.cause.sqlstate, "53", 2) != 0 && !error_is(&fault.cause, "2BP01");
}

static void remove_candidate(struct candidate **link)
{
    struct candidate *candidate = *link;
    *link = candidate->next;
    probe_close(candidate->probe);
    free(candidate);
}

/* Returns whether any is still being read. */
static bool settle_candidates(struct discovery *discovery)
{
    bool reading = false;
    for (struct candidate **link = &discovery->candidates, *candidate; (candidate = *link);) {
        enum probe_outcome outcome = probe_outcome(candidate->probe);
        if ((outcome == PROBE_STUCK || outcome == PROBE_HOPELESS) && !candidate->reported) {
            report(discovery, candidate->topic, probe_fault(candidate->probe));
            candidate->reported = true;
        }
        reading = reading || outcome == PROBE_READING;
        if (outcome == PROBE_HOPELESS || (outcome == PROBE_FOUND && make_table(discovery, candidate)))
            remove_candidate(link);
        else
            link = &candidate->next;
    }
    return reading;
}

static void *run(void *argument)
{
    struct discovery *discovery = argument;
    struct event_log *log = discovery->log;
    while (!discovery->stopping) {
        if (!ingest_is_leading(discovery->ingest)) {
            poll(&(struct pollfd){discovery->wake_fd, POLLIN}, 1, TICK_MS);
            wake_clear(discovery->wake_fd);
            continue;
        }
        if (clock_monotonic_us() >= discovery->list_due_us) {
            drop_retired(discovery);
            list_topics(discovery);
            for (struct candidate *candidate = discovery->candidates; candidate; candidate = candidate->next)
                probe_retry(candidate->probe);
        }
        size_t count = 0;
        for (struct log_item item; count < ITEMS_PER_TURN && log->methods->next(log, &item); count++)
            probe_take(item.owner, &item);
        if (!settle_candidates(discovery) && discovery->has_listed)
            discovery->starting = false;
        struct pollfd sources[] = {{discovery->wake_fd, POLLIN}, {log->wake_fd, POLLIN}};
        if (count < ITEMS_PER_TURN && poll(sources, COUNT_OF(sources), TICK_MS) > 0 && sources[0].revents)
            wake_clear(discovery->wake_fd);
    }
    return NULL;
}

static int open_parts(struct discovery *discovery, struct store *store, const struct ingest_options *options,
                      struct error *err)
{
    if ((discovery->wake_fd = wake_open(err)) < 0 || !(discovery->snapshot = snapshot_create(store, err)) ||
        !(discovery->lister = topic_lister_open(options, discovery->wake_fd, err)))
        return -1;
    if (options->schema_registry &&
        !(discovery->registry = schema_registry_open(options->schema_registry, err)))
        return -1;
    discovery->log = options->kafka_brokers ? kafka_log_open(options->kafka_brokers, options->kafka_options,
                                                             options->kafka_option_count, err)
                                            : embedded_log_open(options->data_folder, err);
    return discovery->log ? 0 : -1;
}

struct discovery *discovery_open(struct ingest *ingest, struct store *store,
                                 const struct ingest_options *options, struct error *err)
{
    struct discovery *discovery = calloc(1, sizeof *discovery);
    if (!discovery) {
        error_no_memory(err);
        return NULL;
    }
    discovery->ingest = ingest;
    discovery->starting = true;
    discovery->list_every_us = options->kafka_brokers ? KAFKA_LIST_EVERY_US : TICK_MS * 1000;
    snprintf(discovery->prefix, sizeof discovery->prefix, "%s", options->topic_prefix);
    snprintf(discovery->transaction_topic, sizeof discovery->transaction_topic, "%s",
             options->transaction_topic ? options->transaction_topic : "");
    if (open_parts(discovery, store, options, err) == 0)
        return discovery;
    discovery_close(discovery);
    return NULL;
}

int discovery_start(struct discovery *discovery, struct error *err)
{
    discovery->has_thread = wake_start_thread(&discovery->thread, "ectype-topics", run, discovery, err) == 0;
    return discovery->has_thread ? 0 : -1;
}

void discovery_close(struct discovery *discovery)
{
    if (!discovery)
        return;
    discovery->stopping = true;
    if (discovery->has_thread) {
        wake_signal(discovery->wake_fd);
        pthread_join(discovery->thread, NULL);
    }
    while (discovery->candidates)
        remove_candidate(&discovery->candidates);
    tdestroy(discovery->seen, free);
    if (discovery->log)
        discovery->log->methods->destroy(discovery->log);
    schema_registry_close(discovery->registry);
    topic_lister_close(discovery->lister);
    snapshot_destroy(discovery->snapshot);
    if (discovery->wake_fd >= 0)
        close(discovery->wake_fd);
    free(discovery);
}

bool discovery_is_starting(const struct discovery *discovery)
{
    return discovery && discovery->starting;
}

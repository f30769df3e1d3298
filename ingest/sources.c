/* The readers' lives, and the ends of epochs. */
#include "ingest/assembly/parts.h"
#include "ingest/discovery/announcement.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum { REPORT_ALWAYS_ROWS = 32, REPORT_EVERY_US = 10000 };

static struct follower *find_follower(const struct sources *sources, uint32_t table_id)
{
    FOR_EACH_TABLE (follower, sources)
        if (follower->table_id == table_id)
            return follower;
    return NULL;
}

static struct source *find_or_open_source(struct sources *sources, const char *name, struct error *err)
{
    for (struct source *source = sources->topics; source; source = source->next)
        if (strcmp(source->name, name) == 0)
            return source;
    struct source *source = calloc(1, sizeof *source);
    if (!source) {
        error_no_memory(err);
        return NULL;
    }
    source->topic = sources->log->methods->open_topic(sources->log, name, source, err);
    if (!source->topic) {
        free(source);
        return NULL;
    }
    snprintf(source->name, sizeof source->name, "%s", name);
    source->announced_count = -1;
    source->next = sources->topics;
    sources->topics = source;
    return source;
}

/* It goes to the front of the list. */
static struct follower *add_follower(struct sources *sources, const char *topic, uint32_t table_id,
                                     struct error *err)
{
    struct source *source = find_or_open_source(sources, topic, err);
    if (!source)
        return NULL;
    struct follower *follower = malloc(sizeof *follower);
    struct cursor *cursors = malloc(((size_t)source->partition_count + 1) * sizeof *cursors);
    if (!follower || !cursors) {
        free(follower);
        free(cursors);
        error_no_memory(err);
        return NULL;
    }
    *follower = (struct follower){sources->followers, source, table_id, .cursors = cursors};
    FOR_EACH_CURSOR (cursor, follower)
        cursor_init(cursor);
    sources->followers = follower;
    sources->report_due = true;
    return follower;
}

static void free_follower(struct sources *sources, struct follower *follower)
{
    FOR_EACH_CURSOR (cursor, follower) {
        if (cursor->stop)
            sources->halted_id = 0;
        cursor_restart(cursor, OFFSET_START);
        decoder_destroy(cursor->decoder);
        free(cursor->stop);
    }
    applier_destroy(follower->applier);
    buffer_free(&follower->collections);
    free(follower->cursors);
    free(follower);
    sources->report_due = true;
}

static void close_unread_topics(struct sources *sources)
{
    for (struct source **link = &sources->topics, *source; (source = *link);) {
        bool read = false;
        FOR_EACH_FOLLOWER (follower, sources)
            read = read || follower->source == source;
        if (read) {
            link = &source->next;
            continue;
        }
        *link = source->next;
        sources->log->methods->close_topic(source->topic);
        free(source->feeds);
        free(source);
    }
}

/* Debezium names both topics after its prefix, so a transaction topic's name gives that away. */
static int follow_marks(struct sources *sources, const struct sources_options *options, struct error *err)
{
    static const char suffix[] = ".transaction";
    const char *prefix = options->topic_prefix, *named = options->transaction_topic;
    if (!prefix && !named)
        return 0;
    snprintf(sources->prefix, sizeof sources->prefix, "%s", prefix ? prefix : "");
    sources->marks_named = named != NULL;
    char marks[2 * TOPIC_MAX_BYTES], heartbeats[2 * TOPIC_MAX_BYTES];
    snprintf(marks, sizeof marks, "%s%s", named ? named : prefix, named ? "" : suffix);
    int stem = (int)strlen(marks) - (int)strlen(suffix);
    if (prefix || (stem > 0 && strcmp(marks + stem, suffix) == 0)) {
        snprintf(heartbeats, sizeof heartbeats, "__debezium-heartbeat.%.*s",
                 prefix ? (int)strlen(prefix) : stem, prefix ? prefix : marks);
        if (topic_name_check(heartbeats, err) != 0 ||
            !(sources->heartbeats = add_follower(sources, heartbeats, 0, err)))
            return -1;
    }
    return topic_name_check(marks, err) == 0 && (sources->marks = add_follower(sources, marks, 0, err)) ? 0
                                                                                                        : -1;
}

struct sources *sources_create(const struct sources_options *options, struct error *err)
{
    struct sources *sources = calloc(1, sizeof *sources);
    if (!sources) {
        error_no_memory(err);
        return NULL;
    }
    sources->log = options->log;
    sources->clock_us = options->clock_us ? options->clock_us : clock_monotonic_us;
    sources->status = options->status;
    sources->registry = options->registry;
    sources->keeps_tables_open = options->keeps_tables_open;
    sources->last_catching_up_us = sources->clock_us();
    if (skips_open(sources, options, err) == 0 && follow_marks(sources, options, err) == 0)
        return sources;
    sources_destroy(sources);
    return NULL;
}

void sources_destroy(struct sources *sources)
{
    for (struct follower *follower; (follower = sources->followers);) {
        sources->followers = follower->next;
        free_follower(sources, follower);
    }
    close_unread_topics(sources);
    frames_close(&sources->skip_file);
    buffer_free(&sources->skips);
    free(sources);
}

/* With a prefix, a topic outside it is another connector's. */
static bool is_assembled(const struct sources *sources, const struct table *table)
{
    size_t size = strlen(sources->prefix);
    bool debezium =
        !table->format || strcmp(table->format, "debezium") == 0 || strcmp(table->format, "avro") == 0;
    return sources->marks && debezium &&
           (size == 0 || (strncmp(table->topic, sources->prefix, size) == 0 && table->topic[size] == '.'));
}

static int follow(struct sources *sources, struct transaction *transaction, const struct table *table,
                  struct error *err)
{
    struct follower *follower = add_follower(sources, table->topic, table->id, err);
    if (!follower)
        return -1;
    follower->assembled = is_assembled(sources, table);
    follower->copied_at = table_is_announced(table) ? table->lineage.place.position : 0;
    if (table->lineage.start.size > 0 &&
        follower_start_from(sources, follower, table->lineage.start, err) != 0)
        return -1;
    marks_introduce(sources, follower);
    snprintf(follower->schema, sizeof follower->schema, "%s", table->schema);
    snprintf(follower->name, sizeof follower->name, "%s", table->name);
    follower->now.open = follower->published.open =
        sources->keeps_tables_open && !transaction_is_blocked(table);
    return follower->now.open ? 0 : loading_block(follower, transaction, table, err);
}

int sources_follow_new(struct sources *sources, struct transaction *transaction, struct error *err)
{
    for (size_t i = 0; i < catalog_table_count(transaction_catalog(transaction)); i++) {
        const struct table *table = catalog_table_at(transaction_catalog(transaction), i);
        if (table->topic && !find_follower(sources, table->id) &&
            follow(sources, transaction, table, err) != 0)
            return -1;
    }
    sources->keeps_tables_open = false;
    return 0;
}

void sources_forget_missing(struct sources *sources, const struct catalog *catalog)
{
    for (struct follower **link = &sources->followers, *follower; (follower = *link);) {
        const struct table *table = catalog_table_by_id(catalog, follower->table_id);
        if (!follower->table_id || (table && table->topic)) {
            link = &follower->next;
            continue;
        }
        *link = follower->next;
        free_follower(sources, follower);
    }
    close_unread_topics(sources);
    if (sources->report_due)
        report_sources(sources);
}

bool sources_loading(const struct sources *sources, uint32_t table_id)
{
    FOR_EACH_TABLE (follower, sources)
        if (!follower->published.open && (table_id == ANY_TABLE || follower->table_id == table_id))
            return true;
    return false;
}

int64_t sources_last_catching_up_us(const struct sources *sources)
{
    return sources->last_catching_up_us;
}

bool sources_in_a_hurry(const struct sources *sources)
{
    return sources->report_due || sources->commit_waits || sources->barrier_us;
}

void sources_show_paused(struct sources *sources, bool paused)
{
    sources->paused = paused;
    report_sources(sources);
}

static void close_epoch(struct sources *sources)
{
    size_t row_count = 0;
    FOR_EACH_FOLLOWER (follower, sources) {
        follower->moved = follower->rewinding = false;
        row_count += (size_t)follower->source->partition_count;
        FOR_EACH_CURSOR (cursor, follower) {
            cursor->batch_first = -1;
            cursor->batch_rows = 0;
        }
    }
    sources->commit_waits = sources->commit.cursor && !sources->halted_id;
    sources->commit = (struct commit){0};
    sources->moved = false;
    sources->whole_count = 0;
    if (sources->report_due &&
        (row_count <= REPORT_ALWAYS_ROWS || sources->clock_us() - sources->reported_us >= REPORT_EVERY_US))
        report_sources(sources);
}

static void commit_follower(struct sources *sources, struct follower *follower)
{
    follower->published = follower->now;
    FOR_EACH_CURSOR (cursor, follower) {
        cursor->published = cursor->now;
        inbox_commit(&cursor->inbox);
        if (follower->rewinding && cursor->expired)
            reject_expired(sources, follower, cursor);
        if (follower->rewinding && (cursor->expired || follower->table_id))
            cursor_restart(cursor, OFFSET_START);
    }
}

void sources_commit(struct sources *sources)
{
    report_batch(sources);
    FOR_EACH_FOLLOWER (follower, sources)
        if (follower->moved)
            commit_follower(sources, follower);
    skips_forget_passed(sources);
    sources->published = sources->now;
    sources->report_due = true;
    close_epoch(sources);
    status_set_progress(sources->status, &sources->published.progress);
}

void sources_discard(struct sources *sources)
{
    FOR_EACH_FOLLOWER (follower, sources) {
        if (!follower->moved)
            continue;
        follower->now = follower->published;
        FOR_EACH_CURSOR (cursor, follower) {
            cursor->now = cursor->published;
            cursor->decoded = NULL;
            if (!inbox_undo(&cursor->inbox))
                cursor_restart(cursor, cursor->inbox.published_offset);
        }
    }
    if (sources->moved)
        sources->now = sources->published;
    close_epoch(sources);
}

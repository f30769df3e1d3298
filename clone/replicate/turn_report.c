/* Tells listeners, and the user, what has happened to a table. */
#include "clone/replicate/turn.h"

#include "base/clock.h"

#include <inttypes.h>

void turn_announce(struct turn *turn, enum event_type type)
{
    turn->event.type = type;
    turn->event.end_us = clock_wall_us();
    if (!turn->run->dry_run)
        listeners_announce(turn->run->job->listeners, &turn->event);
}

void turn_announce_start(struct turn *turn)
{
    const struct replicate_job *job = turn->run->job;
    const struct replication *wanted = turn->wanted;
    struct stored_endpoint *replica = turn->replica ? stored_endpoint_of(turn->replica) : NULL;
    int64_t now_us = clock_wall_us();
    bool is_partitioned = wanted->key_count > 0 || (turn->stored && turn->stored->manifest->key_count > 0);
    turn->event = (struct event){.id = event_id_make(is_partitioned, now_us),
                                 .start_us = now_us,
                                 .source_catalog = job->source.name,
                                 .replica_catalog = job->replica.name,
                                 .source_database = wanted->source_database,
                                 .source_table = wanted->source_table,
                                 .replica_database = wanted->replica_database,
                                 .replica_table = wanted->replica_table,
                                 .replica = &job->replica.location};
    if (replica)
        turn->event.replica_location = shelves_url_of(&replica->shelves, wanted->replica_database,
                                                      wanted->replica_table, wanted->location);
    turn_announce(turn, EVENT_START);
}

void turn_announce_success(struct turn *turn)
{
    const struct revision *revision = &turn->revision;
    const struct replica_manifest *next = &revision->next;
    struct event *event = &turn->event;
    struct event_pair keys[REPLICA_MAX_KEYS];
    struct buffer types[REPLICA_MAX_KEYS] = {0};
    const char **values =
        arena_array(&turn->replica->arena, revision->chosen_count * next->key_count, sizeof *values);
    for (size_t i = 0; i < next->key_count; i++) {
        const struct clone_column *column = &next->table.columns[next->keys[i]];
        type_describe(column->type, column->typmod, &types[i]);
        keys[i] = (struct event_pair){column->name, buffer_string(&types[i])};
    }
    for (size_t i = 0; values && next->key_count > 0 && i < revision->offered_count; i++)
        if (revision->chosen[i])
            memcpy(values + event->partition_count++ * next->key_count, revision->offered[i].values,
                   next->key_count * sizeof *values);
    event->has_data = turn->table && turn->wanted->mode <= MODE_FULL_OVERWRITE &&
                      (next->key_count == 0 || revision->chosen_count > 0);
    event->byte_count = revision->wanted ? revision_byte_count(revision) : turn->byte_count;
    event->partition_keys = keys;
    event->partition_key_count = next->key_count;
    event->partition_values = values;
    turn_announce(turn, EVENT_SUCCESS);
    for (size_t i = 0; i < next->key_count; i++)
        buffer_free(&types[i]);
}

void turn_summarise(const struct turn *turn, struct buffer *out)
{
    const struct revision *revision = &turn->revision;
    enum replication_mode mode = turn->wanted->mode;
    bool dry_run = turn->run->dry_run, has_data = mode <= MODE_FULL_OVERWRITE;
    if (!turn->table) {
        buffer_append_string(out, !revision->old ? "was dropped earlier"
                                  : dry_run      ? "would be dropped"
                                                 : "dropped");
        return;
    }
    buffer_printf(out, "%s%s", dry_run ? "would run " : "", replication_mode_names[mode]);
    if (has_data)
        buffer_printf(out, " by %s, %s%" PRIu64 " rows", copier_names[turn->copier], dry_run ? "about " : "",
                      dry_run && !revision->wanted ? turn->table->row_estimate : turn->row_count);
    if (has_data && !dry_run)
        buffer_printf(out, ", %" PRIu64 " bytes", turn->event.byte_count);
    if (revision->next.key_count > 0)
        buffer_printf(out, ", %zu of %zu partitions, %zu removed", revision->chosen_count,
                      revision->offered_count, revision->removed_count);
    const char *position = revision->wanted ? revision->next.table.position : turn->table->position;
    if (position)
        buffer_printf(out, ", as of %s", position);
}

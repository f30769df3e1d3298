/* The published state as bytes, for a checkpoint, whose manifest holds their checksum. After a version come
 * the shared state, and each reader with its topic, its state and its cursors. Numbers are varints. */
#include "ingest/assembly/parts.h"

#include "base/codec.h"

enum { SAVED_VERSION = 2 };

static void code_rank(struct codec *codec, rank *value)
{
    rank high = code_number(codec, (uint64_t)(*value >> 64));
    *value = high << 64 | code_number(codec, (uint64_t)*value);
}

static void code_ring(struct codec *codec, uint64_t *ring, size_t capacity, uint64_t *count)
{
    CODE(codec, *count);
    for (size_t i = 0; i < capacity && i < *count; i++)
        CODE(codec, ring[i]);
}

static void code_step(struct codec *codec, struct source_position *step)
{
    code_rank(codec, &step->major);
    code_rank(codec, &step->minor);
    CODE(codec, step->row);
}

static void code_watermark(struct codec *codec, struct watermark *mark)
{
    CODE(codec, mark->id);
    CODE(codec, mark->stream);
    code_rank(codec, &mark->previous_commit);
    code_step(codec, &mark->step);
    code_step(codec, &mark->highest_step);
    int64_t *numbers[] = {&mark->order,     &mark->time_ms,     &mark->latest_table_order,
                          &mark->tie_count, &mark->tie_repeats, &mark->tie_first_order};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        CODE(codec, *numbers[i]);
    CODE(codec, mark->repeating);
    CODE(codec, mark->tie_ops);
    code_ring(codec, mark->recent, WATERMARK_RECENT, &mark->recent_count);
}

static void code_progress(struct codec *codec, struct progress *progress)
{
    CODE(codec, progress->lsn);
    CODE(codec, progress->fresh_as_of_us);
    code_text(codec, progress->text, sizeof progress->text);
    if (CODE(codec, progress->gtid_count) > PROGRESS_MAX_SERVERS)
        codec->in.failed = true;
    for (size_t i = 0; i < progress->gtid_count && !codec->in.failed; i++) {
        code_text(codec, progress->gtids[i].server, sizeof progress->gtids[i].server);
        CODE(codec, progress->gtids[i].number);
    }
}

static void code_shared(struct codec *codec, struct shared_state *state)
{
    CODE(codec, state->last_stream);
    code_rank(codec, &state->last_position);
    code_ring(codec, state->commits, RECENT_COMMITS, &state->commit_count);
    code_ring(codec, state->begins, RECENT_BEGINS, &state->begin_count);
    code_ring(codec, state->doubts, RECENT_BEGINS, &state->doubt_count);
    CODE(codec, state->marks_exist);
    code_rank(codec, &state->snapshot_at);
    code_rank(codec, &state->streamed_to);
    CODE(codec, state->snapshot_ended);
    code_progress(codec, &state->progress);
    CODE(codec, state->batch);
}

static void code_mention(struct codec *codec, struct mention *mention)
{
    if (!CODE(codec, mention->collection))
        return;
    CODE(codec, mention->id);
    CODE(codec, mention->event_count);
    code_rank(codec, &mention->position);
}

/* `open` is left out: the catalog says which tables are, and after a restart none is until it has caught up.
 */
static void code_follower(struct codec *codec, struct follower_state *state)
{
    bool *flags[] = {&state->has_rows,  &state->has_marked, &state->has_unmarked, &state->snapshotting,
                     &state->delimited, &state->cut_short,  &state->steady,       &state->has_gaps,
                     &state->unswept,   &state->unsettled,  &state->gapped,       &state->needs_commit};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        CODE(codec, *flags[i]);
    code_rank(codec, &state->snapshot_at);
    CODE(codec, state->owed_id);
    CODE(codec, state->owed_count);
    CODE(codec, state->owed_left);
    CODE(codec, state->debt);
    code_rank(codec, &state->debt_after);
    CODE(codec, state->credit);
    CODE(codec, state->snapshot_rows);
    code_watermark(codec, &state->mark);
}

static void save_follower(struct codec *codec, const struct follower *follower)
{
    struct follower_state state = follower->published;
    size_t collection_count = follower->collections.size / sizeof(uint64_t);
    code_number(codec, follower->table_id);
    code_text(codec, follower->source->name, sizeof follower->source->name);
    code_follower(codec, &state);
    code_number(codec, collection_count);
    for (size_t i = 0; i < collection_count; i++)
        code_number(codec, ((const uint64_t *)(const void *)follower->collections.data)[i]);
    code_number(codec, (uint64_t)follower->source->partition_count);
    FOR_EACH_CURSOR (cursor, follower) {
        struct watermark mark = cursor->published;
        code_number(codec, (uint64_t)(cursor->inbox.published_offset - OFFSET_START));
        code_watermark(codec, &mark);
    }
}

void sources_save(const struct sources *sources, struct buffer *out)
{
    struct codec codec = {out};
    struct shared_state shared = sources->published;
    code_number(&codec, SAVED_VERSION);
    code_shared(&codec, &shared);
    for (size_t i = 0; i < MENTION_SLOTS; i++) {
        struct mention mention = sources->mentions[i];
        code_mention(&codec, &mention);
    }
    FOR_EACH_FOLLOWER (follower, sources)
        save_follower(&codec, follower);
}

/* What follows a reader's id and topic. Without a `follower` it is only passed over. */
static int read_follower(struct sources *sources, struct follower *follower, struct codec *codec,
                         struct error *err)
{
    struct follower_state state = {0};
    code_follower(codec, &state);
    if (follower)
        buffer_clear(&follower->collections);
    for (uint64_t count = code_number(codec, 0); count > 0 && !codec->in.failed; count--) {
        uint64_t hash = code_number(codec, 0);
        if (follower)
            buffer_append(&follower->collections, &hash, sizeof hash);
    }
    uint64_t partition_count = code_number(codec, 0);
    if (partition_count > TOPIC_MAX_PARTITIONS || partition_count > codec->in.rest.size)
        codec->in.failed = true;
    if (codec->in.failed)
        return 0;
    if (follower && intake_grow(sources, follower->source, (int32_t)partition_count, err) != 0)
        return -1;
    for (size_t i = 0; i < partition_count; i++) {
        struct watermark mark = {0};
        int64_t offset = (int64_t)(code_number(codec, 0) & INT64_MAX) + OFFSET_START;
        code_watermark(codec, &mark);
        if (!follower)
            continue;
        cursor_restart(&follower->cursors[i], offset);
        follower->cursors[i].now = follower->cursors[i].published = mark;
    }
    if (follower) {
        state.open = follower->now.open;
        follower->now = follower->published = state;
    }
    return 0;
}

/* A reader that is no longer there is read and left out. */
static int restore_follower(struct sources *sources, struct codec *codec, struct error *err)
{
    char topic[TOPIC_MAX_BYTES + 1] = "";
    uint64_t table_id = code_number(codec, 0);
    code_text(codec, topic, sizeof topic);
    struct follower *follower = sources->followers;
    while (follower && (follower->table_id != table_id || strcmp(follower->source->name, topic) != 0))
        follower = follower->next;
    return read_follower(sources, follower, codec, err);
}

/* A start is a version, the last commit's stream and position, and the table's reader as it was saved. */
bool sources_saved_start(struct slice saved, uint32_t table_id, struct buffer *out)
{
    struct codec codec = {.in = reader_of(saved)}, start = {out};
    struct shared_state shared = {0};
    struct error ignored;
    char topic[TOPIC_MAX_BYTES + 1];
    codec.in.failed = code_number(&codec, 0) != SAVED_VERSION;
    code_shared(&codec, &shared);
    for (size_t i = 0; i < MENTION_SLOTS; i++)
        code_mention(&codec, &(struct mention){0});
    while (!codec.in.failed && codec.in.rest.size > 0) {
        bool is_wanted = code_number(&codec, 0) == table_id;
        code_text(&codec, topic, sizeof topic);
        struct slice rest = codec.in.rest;
        read_follower(NULL, NULL, &codec, &ignored);
        if (!is_wanted || codec.in.failed)
            continue;
        code_number(&start, SAVED_VERSION);
        code_number(&start, shared.last_stream);
        code_rank(&start, &shared.last_position);
        buffer_append(out, rest.data, rest.size - codec.in.rest.size);
        return true;
    }
    return false;
}

/* The other node's commits may be ahead of this one's. `unsettled` makes the table wait until the transaction
 * topic has been read to where it ends now. */
int follower_start_from(struct sources *sources, struct follower *follower, struct slice start,
                        struct error *err)
{
    struct codec codec = {.in = reader_of(start)};
    codec.in.failed = code_number(&codec, 0) != SAVED_VERSION;
    CODE(&codec, follower->seeded_stream);
    code_rank(&codec, &follower->seeded_at);
    if (read_follower(sources, follower, &codec, err) != 0)
        return -1;
    if (!reader_finished(&codec.in))
        return error_set(err, "XX001", NULL, "the table's position is not one that this release knows");
    follower->now.unsettled = true;
    FOR_EACH_CURSOR (cursor, follower)
        cursor->first_offset = cursor->inbox.fetch_offset;
    return 0;
}

bool sources_saved_progress(struct slice saved, struct progress *progress)
{
    struct codec codec = {.in = reader_of(saved)};
    struct shared_state shared = {0};
    codec.in.failed = code_number(&codec, 0) != SAVED_VERSION;
    code_shared(&codec, &shared);
    *progress = shared.progress;
    return !codec.in.failed;
}

int sources_restore(struct sources *sources, struct slice saved, struct error *err)
{
    struct codec codec = {.in = reader_of(saved)};
    codec.in.failed = code_number(&codec, 0) != SAVED_VERSION;
    code_shared(&codec, &sources->now);
    for (size_t i = 0; i < MENTION_SLOTS; i++)
        code_mention(&codec, &sources->mentions[i]);
    FOR_EACH_TABLE (follower, sources)
        marks_introduce(sources, follower);
    while (!codec.in.failed && codec.in.rest.size > 0)
        if (restore_follower(sources, &codec, err) != 0)
            return -1;
    if (codec.in.failed)
        return error_set(err, "XX001", NULL, "the saved state of ingest is not one that this release knows");
    sources->published = sources->now;
    status_set_progress(sources->status, &sources->published.progress);
    return 0;
}

void sources_visit_needed(const struct sources *sources,
                          void (*visit)(void *context, const char *topic, int32_t partition, int64_t offset),
                          void *context)
{
    for (const struct source *source = sources->topics; source; source = source->next)
        for (int32_t i = 0; i < source->partition_count; i++) {
            int64_t lowest = NEVER;
            FOR_EACH_FOLLOWER (follower, sources)
                if (follower->source == source && follower->cursors[i].inbox.published_offset < lowest)
                    lowest = follower->cursors[i].inbox.published_offset;
            visit(context, source->name, i, lowest);
        }
}

/* A fragment travels as its statement's text and the planner's notes, from which the other node makes the
 * same plan. So every expression can travel, and none needs a form of its own. A signature shows that the
 * plans are the same. Peers are of one version, and are trusted as far as values go, as they are with lines.
 *
 *   request  the session, the statement, its values, the limits, the gather and its signature, the parts
 *   reply    for each part whether it is done, and its rows; lines borrowed; perhaps each node's tally */
#include "sql/fragment.h"

#include "base/clock.h"
#include "base/reader.h"
#include "sql/prepared.h"
#include "sql/run/team.h"
#include "types/collation.h"

#include <xxhash.h>

static uint64_t sign_node(const struct node *node, uint64_t seed)
{
    uint64_t facts[] = {
        node->kind, node->number, node->filter.count, node->outer_filter.count, node->inputs.count, 0, 0};
    if (node->kind == NODE_SCAN) {
        facts[5] = node->scan->index->id;
        facts[6] = node->scan->conditions.count * 2 + node->scan->backward;
    }
    seed = XXH3_64bits_withSeed(facts, sizeof facts, seed);
    seed = XXH3_64bits_withSeed(node->writes.numbers, node->writes.count * sizeof(size_t), seed);
    for (size_t i = 0; i < node->inputs.count; i++)
        seed = sign_node(node->inputs.items[i], seed);
    return seed;
}

static uint64_t sign(const struct plan *plan, const struct node *gather, const struct node_facts *facts)
{
    const char *collation = facts->collation ? facts->collation->name : "";
    return sign_node(gather, XXH3_64bits_withSeed(collation, strlen(collation), plan->slot_count));
}

static void write_text(struct buffer *out, const char *text)
{
    buffer_append(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void write_values(struct buffer *out, const struct value *values, size_t count)
{
    buffer_append_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, &values[i], sizeof *values);
        buffer_append(out, values[i].data, values[i].size);
    }
}

/* NULL unless there are `count`. */
static struct value *read_values(struct reader *in, size_t count, struct arena *arena)
{
    struct value *values = reader_varint(in) == count ? arena_array(arena, count, sizeof *values) : NULL;
    for (size_t i = 0; values && i < count; i++) {
        struct slice head = reader_bytes(in, sizeof *values);
        if (in->failed)
            return NULL;
        memcpy(&values[i], head.data, sizeof *values);
        if (values[i].size)
            values[i].data = reader_bytes(in, values[i].size).data;
    }
    return in->failed ? NULL : values;
}

static void write_environment(struct buffer *out, const struct environment *environment)
{
    write_text(out, time_zone_name(environment->format.zone));
    buffer_append_varint(out, (uint64_t)environment->format.extra_float_digits);
    buffer_append_varint(out, (uint64_t)environment->format.now);
    write_text(out, environment->user);
    write_text(out, environment->database);
    write_text(out, environment->current_schema);
    buffer_append_varint(out, environment->search_path_count);
    for (size_t i = 0; i < environment->search_path_count; i++)
        write_text(out, environment->search_path[i]);
}

static int malformed(struct error *err)
{
    return error_set(err, "08P01", NULL, "a fragment cannot be read, or has another plan here");
}

static int read_environment(struct reader *in, struct environment *environment, struct arena *arena,
                            struct error *err)
{
    const char *zone = reader_string(in);
    environment->format.extra_float_digits = (int)reader_varint(in);
    environment->format.now = (int64_t)reader_varint(in);
    environment->user = reader_string(in);
    environment->database = reader_string(in);
    environment->current_schema = reader_string(in);
    size_t count = environment->search_path_count = reader_varint(in);
    const char **path = count <= in->rest.size ? arena_array(arena, count, sizeof *path) : NULL;
    for (size_t i = 0; path && i < count; i++)
        path[i] = reader_string(in);
    environment->search_path = path;
    return path && !in->failed ? time_zone_find(zone, &environment->format.zone, err) : malformed(err);
}

/* The OID of an enum means something else to another node. */
static void write_statement(struct buffer *out, const struct execution *execution)
{
    const struct shared_plan *origin = execution->origin;
    buffer_append_sized(out, origin->source.text);
    buffer_append_sized(out, origin->plan.notes);
    buffer_append_byte(out, origin->source.allow_params);
    buffer_append_varint(out, origin->source.param_count);
    for (size_t i = 0; i < origin->source.param_count; i++) {
        buffer_append_varint(out, origin->source.param_types[i]->oid);
        out->failed |= origin->source.param_types[i]->oid >= FIRST_USER_OID;
    }
    write_values(out, execution->params, origin->shape.param_count);
    write_values(out, execution->literals, origin->plan.literals.count);
}

static struct shared_plan *read_statement(struct reader *in, const struct query_context *context,
                                          struct arena *arena, struct error *err)
{
    struct query_source source = {reader_sized(in)};
    struct slice notes = reader_sized(in);
    source.allow_params = reader_byte(in);
    source.param_count = reader_varint(in);
    const struct type **types = source.param_count <= in->rest.size
                                    ? arena_array(arena, source.param_count, sizeof(struct type *))
                                    : NULL;
    for (size_t i = 0; types && i < source.param_count; i++)
        in->failed |= !(types[i] = type_by_oid((uint32_t)reader_varint(in)));
    source.param_types = types;
    if (types && !in->failed)
        return query_plan_from_notes(context, &source, notes, err);
    malformed(err);
    return NULL;
}

static bool goes_to(const struct job *job, uint64_t member)
{
    return job->is_forwarded && job->part.home == member;
}

static void write_request(struct buffer *out, const struct team *team, uint64_t member,
                          const struct job *jobs, size_t count)
{
    const struct execution *execution = team->execution;
    int64_t left_us = execution->limits.deadline_us - clock_monotonic_us();
    write_environment(out, execution->environment);
    write_statement(out, execution);
    buffer_append_varint(out, execution->limits.memory_bytes);
    buffer_append_varint(out, !execution->limits.deadline_us ? 0 : left_us > 0 ? (uint64_t)left_us : 1);
    buffer_append_byte(out, execution->tallies != NULL);
    buffer_append_varint(out, (uint64_t)team->rows_wanted);
    buffer_append_varint(out, team->gather->number);
    buffer_append_varint(out, sign(execution->plan, team->gather, execution->environment->node));
    for (const struct job *job = jobs; job < jobs + count; job++) {
        const uint32_t numbers[] = {job->part.shard, job->part.first_range, job->part.range_count};
        for (size_t i = 0; i < COUNT_OF(numbers) && goes_to(job, member); i++)
            buffer_append_varint(out, numbers[i]);
    }
}

/* The rows of a whole fragment's parts lie with any one of them, so those count all together or not at all.
 */
static bool read_reply(struct reader *in, const struct team *team, uint64_t member, struct job *jobs,
                       size_t count)
{
    bool has_all = true;
    for (struct job *job = jobs; job < jobs + count; job++) {
        if (!goes_to(job, member))
            continue;
        bool is_done = reader_byte(in);
        struct slice rows = reader_sized(in);
        has_all = has_all && !in->failed && job_reserve(team->execution, job, rows.size);
        if ((job->is_done = has_all && is_done))
            buffer_append(&job->rows, rows.data, rows.size);
    }
    for (struct job *job = jobs; job < jobs + count && !has_all; job++) {
        if (goes_to(job, member)) {
            job->is_done = false;
            job_clear(team->execution, job);
        }
    }
    return has_all;
}

void fragment_forward(const struct team *team, uint64_t member, struct job *jobs, size_t count,
                      struct team_tally *tally, struct tally *tallies)
{
    const struct execution *execution = team->execution;
    const struct node_facts *facts = execution->environment->node;
    struct patience patience = execution_patience(execution);
    struct buffer request = {0}, reply = {0};
    struct error ignored;
    write_request(&request, team, member, jobs, count);
    if (!request.failed && facts->forward(facts->self, member, execution->epoch, buffer_slice(&request),
                                          &patience, &reply, &ignored) == 0) {
        struct reader in = reader_of(buffer_slice(&reply));
        tally->moved_bytes += request.size + reply.size;
        in.failed |= !read_reply(&in, team, member, jobs, count);
        for (size_t i = 0; i < count; i++)
            tally->forwarded_parts += goes_to(&jobs[i], member) && jobs[i].is_done;
        tally->borrowed_lines += reader_varint(&in);
        tally->moved_bytes += reader_varint(&in);
        for (size_t i = 0; tallies && i < execution->plan->node_count; i++) {
            tallies[i].loops = reader_varint(&in);
            tallies[i].rows = reader_varint(&in);
        }
    }
    buffer_free(&request);
    buffer_free(&reply);
}

static const struct node *read_gather(struct reader *in, const struct plan *plan,
                                      const struct node_facts *facts)
{
    uint64_t number = reader_varint(in), signature = reader_varint(in);
    for (size_t i = 0; i < plan->gathers.count; i++) {
        const struct node *gather = plan->gathers.items[i];
        if (gather->number == number && sign(plan, gather, facts) == signature)
            return gather;
    }
    return NULL;
}

static int run_jobs(struct reader *in, struct team *team, struct buffer *reply)
{
    struct execution *execution = team->execution;
    struct job *jobs = execution_alloc(execution, &execution->arena, in->rest.size / 3, sizeof *jobs);
    size_t count = 0;
    for (size_t most = in->rest.size / 3; jobs && count < most && in->rest.size > 0; count++) {
        struct scan_part *part = &jobs[count].part;
        part->shard = (uint32_t)reader_varint(in);
        part->first_range = (uint32_t)reader_varint(in);
        part->range_count = (uint32_t)reader_varint(in);
        part->to = 1;
    }
    if (!jobs || !reader_finished(in))
        return jobs ? malformed(execution->err) : -1;
    team_run(team, jobs, count);
    team_close(team);
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(reply, jobs[i].is_done);
        buffer_append_sized(reply, buffer_slice(&jobs[i].rows));
        job_clear(execution, &jobs[i]);
    }
    struct traffic traffic = execution_traffic(execution);
    buffer_append_varint(reply, team->tally.borrowed_lines + traffic.borrowed_lines);
    buffer_append_varint(reply, traffic.moved_bytes);
    if (execution->tallies)
        execution_add_tallies(execution, execution->tallies);
    for (size_t i = 0; execution->tallies && i < execution->plan->node_count; i++) {
        buffer_append_varint(reply, execution->tallies[i].loops);
        buffer_append_varint(reply, execution->tallies[i].rows);
    }
    return reply->failed ? error_no_memory(execution->err) : 0;
}

static int run_request(struct reader *in, struct execution *execution, struct arena *arena,
                       struct buffer *reply)
{
    const struct shared_plan *shared = execution->origin;
    execution->params = read_values(in, shared->shape.param_count, arena);
    execution->literals = read_values(in, shared->plan.literals.count, arena);
    execution->limits.memory_bytes = reader_varint(in);
    uint64_t left_us = reader_varint(in);
    execution->limits.deadline_us = left_us ? clock_monotonic_us() + (int64_t)left_us : 0;
    if (reader_byte(in))
        execution->tallies = arena_array(arena, shared->plan.node_count, sizeof *execution->tallies);
    struct team team = {execution, .rows_wanted = (int64_t)reader_varint(in)};
    team.gather = read_gather(in, &shared->plan, execution->environment->node);
    if (!execution->params || !execution->literals || !team.gather)
        return malformed(execution->err);
    snapshot_set_patience(execution->snapshot, execution_patience(execution));
    int status = execution_begin(execution) == 0 ? run_jobs(in, &team, reply) : -1;
    execution_end(execution);
    return status;
}

int fragment_serve(struct engine *engine, const struct node_facts *facts, struct snapshot *snapshot,
                   struct slice request, const atomic_bool *interrupted, struct buffer *reply,
                   struct error *err)
{
    struct reader in = reader_of(request);
    struct arena arena = {0};
    struct environment environment = {.node = facts, .snapshot = snapshot};
    struct query_context context = {engine, snapshot, &environment};
    struct shared_plan *shared = read_environment(&in, &environment, &arena, err) == 0
                                     ? read_statement(&in, &context, &arena, err)
                                     : NULL;
    int status = -1;
    if (shared) {
        struct execution execution = {&shared->plan,         snapshot,
                                      &environment,          .err = err,
                                      .origin = shared,      .limits.interrupted = interrupted,
                                      .vm_pool = engine->vms};
        status = run_request(&in, &execution, &arena, reply);
    }
    shared_plan_release(shared);
    arena_free(&arena);
    return status;
}

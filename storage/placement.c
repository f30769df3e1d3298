#include "storage/placement.h"

#include "base/reader.h"
#include "storage/table/posted.h"

static int visit_index(struct view view, struct shard_info *info, shard_visitor *visit, void *context)
{
    const struct shard_map *map = access_shards(info->index->access, view);
    for (info->position = 0; info->position < map->count; info->position++) {
        const struct shard_range *range = &map->ranges[info->position];
        const struct shard_head *head = range->shard ? &line_read(view, range->shard, HEAD_LINE)->head : NULL;
        info->id = range->id;
        info->copies = range->copies;
        info->copy_count = range->copy_count;
        info->is_local = head != NULL;
        info->entry_count = head ? head->entry_count : range->entry_count;
        info->bytes = head ? head->entry_bytes : range->bytes;
        int status = visit(context, info);
        if (status != 0)
            return status;
    }
    return 0;
}

static int visit_catalog(const struct catalog *catalog, struct view view, shard_visitor *visit, void *context)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < catalog_table_count(catalog); i++) {
        struct shard_info info = {catalog_table_at(catalog, i)};
        for (size_t k = 0; status == 0 && k <= table_all_index_count(info.table); k++) {
            info.index = table_index_at(info.table, k);
            status = visit_index(view, &info, visit, context);
        }
    }
    return status;
}

int placement_visit(struct transaction *transaction, shard_visitor *visit, void *context)
{
    return visit_catalog(transaction_catalog(transaction), WRITER_VIEW, visit, context);
}

int placement_visit_snapshot(struct snapshot *snapshot, shard_visitor *visit, void *context)
{
    return visit_catalog(snapshot->catalog, snapshot->view, visit, context);
}

struct report {
    uint64_t self;
    bool all;
    struct buffer *out;
};

static int report_size(void *context, const struct shard_info *shard)
{
    const struct report *report = context;
    const struct shard_range *range = &index_shards(shard->index)->ranges[shard->position];
    if (shard->copies[0].home != report->self ||
        (!report->all && range->entry_count == shard->entry_count && range->bytes == shard->bytes))
        return 0;
    const uint64_t fields[] = {shard->table->id,   shard->index->access->contents->id,
                               shard->position,    shard->id,
                               shard->entry_count, shard->bytes};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_append_varint(report->out, fields[i]);
    return 0;
}

void placement_report_sizes(struct transaction *transaction, bool all, struct buffer *out)
{
    placement_visit(transaction, report_size,
                    &(struct report){writer_member(&transaction->writer), all, out});
}

void placement_note_sizes(struct transaction *transaction, struct slice reports)
{
    for (struct reader in = reader_of(reports); in.rest.size > 0;) {
        const struct table *table =
            catalog_table_by_id(transaction_catalog(transaction), (uint32_t)reader_varint(&in));
        uint64_t contents_id = reader_varint(&in), position = reader_varint(&in), id = reader_varint(&in);
        uint64_t entry_count = reader_varint(&in), bytes = reader_varint(&in);
        const struct index *index = table ? table_find_contents(table, (uint32_t)contents_id) : NULL;
        struct shard_map *map = index ? index_shards(index) : NULL;
        if (in.failed || !map || position >= map->count || map->ranges[position].id != id)
            continue;
        map->ranges[position].entry_count = entry_count;
        map->ranges[position].bytes = bytes;
    }
}

struct move {
    struct transaction *transaction;
    const struct shard_info *shard;
    const struct shard_range *range; /* in the new map */
    uint64_t last_old_copy_id;
};

static int fill_new_copies(void *context, struct slice key, struct slice value, struct error *err)
{
    (void)err;
    const struct move *move = context;
    for (size_t i = 0; i < move->range->copy_count; i++)
        if (move->range->copies[i].id > move->last_old_copy_id &&
            post_entry_to(move->transaction, move->shard->table, move->shard->index, move->range,
                          move->range->copies[i].home, key, value) != 0)
            return -1;
    return 0;
}

int placement_move(struct transaction *transaction, const struct shard_info *shard, const uint64_t *homes,
                   size_t count, struct error *err)
{
    struct writer *writer = transaction_writer(transaction, err);
    const struct shard_map *map = index_shards(shard->index);
    struct move move = {transaction, shard, .last_old_copy_id = writer->last_copy_id};
    struct layout_plan plan = {0};
    struct buffer entries = {0};
    bool failed =
        layout_plan_from(&plan, writer, map) != 0 ||
        layout_plan_house(&plan, writer, &plan.ranges[shard->position], homes, count, false) != 0 ||
        (writer->last_copy_id != move.last_old_copy_id &&
         ask_entries(transaction, shard->table, shard->index, &map->ranges[shard->position], entries_append,
                     &entries) != 0) ||
        records_put_shards(transaction->records, writer, shard->index->access->contents, &plan) != 0;
    if (!failed) {
        move.range = &index_shards(shard->index)->ranges[shard->position];
        failed = entries_visit(buffer_slice(&entries), fill_new_copies, &move, err) != 0;
        post_step(writer, POSTED_FENCE, slice_of("", 0), slice_of("", 0));
    }
    buffer_free(&entries);
    arena_free(&plan.arena);
    return failed ? -1 : 0;
}

struct assignment {
    struct writer *writer;
    shard_homes *choose;
    void *context;
    bool anew, changed;
    struct layout_plan plan;
};

/* Returns 1 if the shard has no home. */
static int assign_shard(void *context, const struct shard_info *shard)
{
    struct assignment *assignment = context;
    uint64_t homes[SHARD_MAX_COPIES];
    size_t count = assignment->choose(assignment->context, shard, homes);
    if (count == 0)
        return 1;
    assignment->changed |= assignment->anew || count != shard->copy_count;
    for (size_t i = 0; !assignment->changed && i < count; i++)
        assignment->changed = homes[i] != shard->copies[i].home;
    return layout_plan_house(&assignment->plan, assignment->writer, &assignment->plan.ranges[shard->position],
                             homes, count, assignment->anew);
}

int placement_assign(struct transaction *transaction, shard_homes *choose, void *context, bool anew,
                     struct error *err)
{
    struct writer *writer = transaction_begin_overdraft(transaction, err);
    const struct catalog *catalog = transaction_catalog(transaction);
    int status = 0;
    for (size_t i = 0; status == 0 && i < catalog_table_count(catalog); i++) {
        struct shard_info info = {catalog_table_at(catalog, i)};
        for (size_t k = 0; status == 0 && k <= table_all_index_count(info.table); k++) {
            struct assignment assignment = {writer, choose, context, anew};
            info.index = table_index_at(info.table, k);
            status = layout_plan_from(&assignment.plan, writer, index_shards(info.index));
            if (status == 0)
                status = visit_index(WRITER_VIEW, &info, assign_shard, &assignment);
            if (status == 0 && assignment.changed)
                status = records_put_shards(transaction->records, writer, info.index->access->contents,
                                            &assignment.plan);
            arena_free(&assignment.plan.arena);
        }
    }
    return transaction_end_overdraft(writer, status < 0 ? -1 : status == 0);
}

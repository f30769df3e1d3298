/* The B+tree and the hash map against an array, with old snapshots open and with discards. */
#include "check.h"
#include "invariants.h"
#include "storage/table/layout.h"

enum { MAX_KEYS = 3000, MAX_BYTES = 3000, SNAPSHOTS = 3, EPOCHS = 48 };

struct profile {
    const char *name;
    bool hashed;
    unsigned key_count;
    size_t shared_bytes; /* that keys begin with, at most */
    size_t value_bytes;  /* at most */
    unsigned hash_count; /* 0 for a hash of each key's own */
    size_t cut_count;
};

/* Each key's version, or 0 if it is absent. */
struct model {
    uint32_t versions[MAX_KEYS];
};

struct trial {
    struct history history;
    const struct profile *profile;
    uint64_t *random;
    struct writer writer;
    struct shard_map *map;
    struct model written, committed, seen[SNAPSHOTS];
    struct view views[SNAPSHOTS];
};

/* Sorted keys ascend with their numbers: a group, a filler of the group's length, and the number. */
static struct slice make_key(const struct profile *profile, unsigned number, uint8_t *space)
{
    size_t size = 0;
    if (profile->hashed) {
        unsigned seed = profile->hash_count ? number % profile->hash_count : number;
        store_be32(space, hash_of(slice_of(&seed, sizeof seed)));
        size = HASH_BYTES;
    }
    unsigned group = number / 64;
    size_t filler = (size_t)group * 211 % (profile->shared_bytes + 1);
    space[size++] = (uint8_t)group;
    memset(space + size, group % 2 ? 0xff : 0, filler);
    store_be16(space + size + filler, (uint16_t)number);
    return slice_of(space, size + filler + 2);
}

static unsigned number_of(struct slice key)
{
    return load_be16(key.data + key.size - 2);
}

static struct slice make_value(const struct profile *profile, uint32_t version, uint8_t *space)
{
    size_t size = version % (profile->value_bytes + 1) >> version / 8192 % 3;
    for (size_t i = 0; i < size; i++)
        space[i] = (uint8_t)(version + i * 7 + i / 256);
    return slice_of(space, size);
}

static void check_cell(const struct profile *profile, const struct model *model,
                       const struct shard_view *from, struct cell cell, unsigned number)
{
    uint8_t space[MAX_BYTES];
    struct arena arena = {0};
    CHECK(model->versions[number], "only present keys are found");
    CHECK(slice_equal(cell_key(from, cell, &arena), make_key(profile, number, space)), "the key is right");
    CHECK(slice_equal(cell_value(from, cell, &arena), make_value(profile, model->versions[number], space)),
          "the value is right");
    arena_free(&arena);
}

static void check_range(const struct trial *trial, const struct model *model, struct view view,
                        struct probe low, struct probe high, bool backward)
{
    const struct profile *profile = trial->profile;
    bool visited[MAX_KEYS] = {0};
    struct arena arena = {0};
    struct walk walk;
    walk_start(&walk, (struct shard_view){view}, trial->map, low, high, backward);
    int previous = backward ? MAX_KEYS : -1;
    for (struct cell cell; walk_next(&walk, &cell); arena_reset(&arena)) {
        int number = (int)number_of(cell_key(&walk.from, cell, &arena));
        check_cell(profile, model, &walk.from, cell, (unsigned)number);
        CHECK(!visited[number] && (profile->hashed || (number < previous) == backward),
              "keys come once, in order");
        visited[number] = true;
        previous = number;
    }
    arena_free(&arena);
    for (unsigned number = 0; number < profile->key_count; number++) {
        uint8_t space[MAX_BYTES];
        struct slice key = make_key(profile, number, space);
        bool inside = probe_compare(key, &low) >= 0 && probe_compare(key, &high) < 0;
        CHECK(visited[number] == (inside && model->versions[number]),
              "a walk finds just the keys in its range");
    }
}

static struct probe random_probe(const struct trial *trial, uint8_t *space)
{
    CHECK(trial->profile->key_count > 0, "a profile has keys");
    struct slice key =
        make_key(trial->profile, check_random(trial->random) % trial->profile->key_count, space);
    if (check_random(trial->random) % 2)
        key.size = check_random(trial->random) % key.size;
    return probe_of(key, check_random(trial->random) % 2);
}

static void check_view(const struct trial *trial, const struct model *model, struct view view)
{
    const struct profile *profile = trial->profile;
    uint8_t space[2][MAX_BYTES];
    uint64_t count = 0;
    for (unsigned number = 0; number < profile->key_count; number++) {
        struct slice key = make_key(profile, number, space[0]);
        struct shard_view from = {view, shard_map_pick(trial->map, key)->shard};
        struct cell cell;
        CHECK(shard_find(from, key, &cell) == (model->versions[number] != 0),
              "a look-up agrees with the model");
        count += model->versions[number] != 0;
    }
    CHECK(shard_map_entry_count(trial->map, view) == count, "the count is exact");
    struct slice all = slice_of("", 0);
    check_range(trial, model, view, probe_of(all, false), probe_of(all, true),
                check_random(trial->random) % 2);
    struct probe low = random_probe(trial, space[0]), high = random_probe(trial, space[1]);
    if (profile->hashed) {
        low = probe_of(slice_of(space[0], HASH_BYTES), false);
        high = probe_of(low.key, true);
    }
    check_range(trial, model, view, low, high, check_random(trial->random) % 2);
}

static void change(struct trial *trial, unsigned number, uint32_t version)
{
    uint8_t key_space[MAX_BYTES], space[MAX_BYTES];
    struct slice key = make_key(trial->profile, number, key_space);
    struct shard *shard = shard_map_pick(trial->map, key)->shard;
    struct buffer old = {0};
    int had = version ? shard_put(&trial->writer, shard, key, make_value(trial->profile, version, space),
                                  PUT_REPLACE, &old)
                      : shard_remove(&trial->writer, shard, key, &old);
    uint32_t *known = &trial->written.versions[number];
    CHECK(had == (*known != 0), "a change says whether the key was there");
    CHECK(!had || slice_equal(buffer_slice(&old), make_value(trial->profile, *known, space)),
          "a change gives the old value");
    buffer_free(&old);
    *known = version;
}

/* Epochs fill and drain by turns, in ascending runs, descending runs or no order. */
static void write_epoch(struct trial *trial, unsigned epoch)
{
    unsigned key_count = trial->profile->key_count, put_percent = epoch / 8 % 2 ? 3 : 85;
    unsigned pattern = check_random(trial->random) % 3, number = check_random(trial->random) % key_count;
    for (unsigned left = check_random(trial->random) % key_count; left > 0; left--) {
        number += pattern == 0 ? 1 : pattern == 1 ? key_count - 1 : check_random(trial->random) % key_count;
        number %= key_count;
        bool put = check_random(trial->random) % 100 < put_percent;
        change(trial, number, put ? (uint32_t)check_random(trial->random) | 1 : 0);
    }
    check_shard_map(trial->map);
}

static void end_epoch(struct trial *trial)
{
    if (check_random(trial->random) % 4 == 0) {
        writer_discard(&trial->writer);
        trial->written = trial->committed;
        check_shard_map(trial->map);
    } else {
        writer_commit(&trial->writer);
        trial->committed = trial->written;
    }
}

static void start_trial(struct trial *trial, struct error *err)
{
    history_init(&trial->history, SIZE_MAX);
    trial->writer = (struct writer){.history = &trial->history, .err = err};
    const struct slice cuts[] = {slice_of("\x02", 1), slice_of("\x03\xff", 2), slice_of("\x09\xff\xff", 3)};
    struct layout_plan plan = {0};
    CHECK(layout_plan_empty(&plan, &trial->writer, true, 0) == 0, err->message);
    for (size_t i = 0; !trial->profile->hashed && i < trial->profile->cut_count; i++)
        plan.ranges[i + 1].low = cuts[i];
    size_t count = trial->profile->hashed ? plan.count : trial->profile->cut_count + 1;
    trial->map = shard_map_create(&trial->writer, trial->profile->hashed, plan.ranges, count, NULL);
    arena_free(&plan.arena);
    writer_commit(&trial->writer);
    for (size_t i = 0; i < SNAPSHOTS; i++)
        trial->views[i] = pin_set(pin_take(&trial->history));
}

static void end_trial(struct trial *trial)
{
    for (size_t i = 0; i < SNAPSHOTS; i++)
        pin_give_back(trial->views[i].pin);
    for (unsigned number = 0; number < trial->profile->key_count; number++)
        change(trial, number, 0);
    writer_commit(&trial->writer);
    check_shard_map(trial->map);
    for (size_t i = 0; i < trial->map->count; i++) {
        const struct shard_head *head = &line_read(WRITER_VIEW, trial->map->ranges[i].shard, HEAD_LINE)->head;
        CHECK(head->root == NO_LINE && head->bucket_count <= 2, "deletes give the lines back");
    }
    object_release(&trial->history, &trial->map->object);
    history_free(&trial->history);
    CHECK(trial->history.used_bytes == 0, "nothing is left charged");
}

static void test_against_model(const struct profile *profile, uint64_t *random)
{
    fprintf(stderr, "%s\n", profile->name);
    struct error err;
    struct trial trial = {.profile = profile, .random = random};
    start_trial(&trial, &err);
    for (unsigned epoch = 0; epoch < EPOCHS; epoch++) {
        write_epoch(&trial, epoch);
        size_t reader = check_random(random) % SNAPSHOTS;
        check_view(&trial, &trial.seen[reader], trial.views[reader]);
        end_epoch(&trial);
        check_view(&trial, &trial.written, WRITER_VIEW);
        if (check_random(random) % 2) {
            trial.views[reader] = pin_set(trial.views[reader].pin);
            trial.seen[reader] = trial.committed;
        }
    }
    end_trial(&trial);
}

static void test_ids_are_never_reused(uint64_t *random)
{
    enum { LINES = 1500 };
    struct error err;
    struct history history;
    history_init(&history, SIZE_MAX);
    struct writer writer = {.history = &history, .err = &err};
    struct shard *shard = shard_create(&writer, 1, false);
    writer_commit(&writer);
    line_id ids[LINES];
    for (size_t count = 0; count < LINES;) {
        size_t first = count;
        for (size_t left = check_random(random) % 40; left > 0 && count < LINES; left--) {
            ids[count] = line_create(&writer, shard, LINE_OVERFLOW)->id;
            for (size_t i = 0; i < count; i++)
                CHECK(ids[i] != ids[count], "an id is given once, even if its epoch was discarded");
            count++;
        }
        if (check_random(random) % 2) {
            writer_discard(&writer);
            continue;
        }
        writer_commit(&writer);
        for (size_t i = first; i < count; i++)
            CHECK(line_free(&writer, shard, ids[i]) == 0, "a line is freed");
        writer_commit(&writer);
    }
    CHECK(shard->lines.slot_count <= 41, "their slots are reused");
    object_release(&history, &shard->object);
    history_free(&history);
}

int main(void)
{
    static const struct profile profiles[] = {
        {"tree, tiny cells", false, 3000, 0, 2},
        {"tree, rows, several shards", false, 2000, 12, 120, .cut_count = 3},
        {"tree, cells near their limit", false, 1000, 260, 520},
        {"tree, long keys and values", false, 700, 2500, 2900, .cut_count = 1},
        {"hash map, rows", true, 3000, 4, 120},
        {"hash map, long keys and values", true, 700, 1500, 2900},
        {"hash map, few hashes", true, 2000, 4, 40, .hash_count = 11},
    };
    uint64_t random = check_seed();
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        test_against_model(&profiles[i], &random);
    test_ids_are_never_reused(&random);
    return 0;
}

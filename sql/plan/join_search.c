/* Chooses the order of a join's loops, and for each whether it looks rows up or hashes them. Orders grow an
 * item at a time. Of those with the same items only the cheapest is kept, and of all only so many that the
 * search is complete up to about eight items, and greedy for very many. */
#include "sql/plan/joining.h"

#include <math.h>

enum { BEAM_MAX = 72, BEAM_WORK = 5000 };

/* Threads divide the first item's rows among them, so a long job should not start from a handful. */
static const double FEW_ROWS = 16, UNDIVIDED_FACTOR = 1.5;
/* So few look-ups are cheap however large the table turns out to be, and hashing it is not. */
static const double FEW_PASSES = 100;
static const double HASH_START_COST = 50, LARGE_HASH_ROWS = 100000;

struct path {
    const struct path *before;
    item_set placed;
    struct step step;
    double factor; /* on the cost of later steps */
    double extra;  /* for sorting */
};

struct search {
    struct joining *joining;
    const struct wish *wish;
    struct list conditions; /* of the step that is being tried */
    struct path *beam;
    size_t count, width;
};

static const struct list *conditions_of(const struct joining *joining, size_t item)
{
    return joining->items[item].is_outer ? &joining->items[item].on : &joining->conditions;
}

/* Of the conditions that arrive with the item and are not local to it. */
static double joined_share(const struct list *conditions, item_set placed, size_t next, bool counts_local)
{
    double share = 1;
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = conditions->items[i];
        if (arrives_with(condition, placed, next) && (counts_local || !is_local(condition, next)))
            share *= condition->share;
    }
    return share;
}

/* The rows that the item gives for each row of those before it. */
static double fan_out(const struct joining *joining, item_set placed, size_t next)
{
    const struct item *item = &joining->items[next];
    if (!item->is_outer)
        return item->alone.rows * joined_share(&joining->conditions, placed, next, false);
    double matches = item->alone.rows;
    for (size_t i = 0; i < item->on.count; i++)
        matches *=
            is_local(item->on.items[i], next) ? 1 : ((const struct condition *)item->on.items[i])->share;
    return fmax(matches, 1) * joined_share(&joining->conditions, placed, next, true);
}

static bool has_hash_key(const struct joining *joining, item_set placed, size_t next)
{
    const struct list *conditions = conditions_of(joining, next);
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = conditions->items[i];
        if ((condition->hashes & only(next)) && !is_local(condition, next) &&
            !(condition->reads & ~(placed | only(next))))
            return true;
    }
    return false;
}

/* Of one pass over the item as it is. `follows` says that it finds its rows by those of other items. */
static double direct_cost(struct search *search, const struct item *item, double rows, bool in_order,
                          bool *follows)
{
    struct planner *planner = search->joining->planner;
    *follows = false;
    if (item->from->kind == FROM_TABLE) {
        struct access_choice choice;
        choose_access(planner, item->from->range, &search->conditions, in_order ? &search->wish->order : NULL,
                      &choice);
        *follows = choice.either && !list_has(&item->local, choice.either);
        for (size_t i = 0; i < choice.used_count; i++)
            *follows = *follows || !list_has(&item->local, choice.used[i]);
        return fmax(choice.cost, rows);
    }
    for (size_t i = 0; i < search->conditions.count && is_planned_in_place(item->from); i++)
        *follows = *follows || (!list_has(&item->local, search->conditions.items[i]) &&
                                can_look_up(item->from, search->conditions.items[i]));
    return *follows || item->is_correlated ? SEEK_COST * (3 + rows) : item->alone.cost;
}

static bool can_be_kept(const struct item *item)
{
    enum from_kind kind = item->from->kind;
    /* VALUES and set operations are alone in their query, which is kept as a whole if at all. */
    return kind == FROM_TABLE || (!item->is_correlated && (item->from->select || kind == FROM_VIEW ||
                                                           kind == FROM_FUNCTIONS || kind == FROM_FULL_JOIN));
}

static int try_step(struct search *search, const struct path *before, size_t next, bool in_order,
                    struct step *step)
{
    struct joining *joining = search->joining;
    const struct item *item = &joining->items[next];
    if (joining_gather(joining, before->placed, next, &search->conditions) != 0)
        return -1;
    double passes = before->step.total.rows, rows = fan_out(joining, before->placed, next);
    double repeats = search->wish->repeated ? REPEATS : 1;
    bool follows, has_key = has_hash_key(joining, before->placed, next);
    double cost = passes * direct_cost(search, item, rows, in_order, &follows);

    double missing = item->alone.rows > LARGE_HASH_ROWS ? 2 : 1;
    double hash_cost =
        (HASH_START_COST + item->alone.cost + item->alone.rows * HASH_BUILD_COST * missing) / repeats +
        passes * (HASH_PROBE_COST * missing + (has_key ? rows : item->alone.rows));
    /* Whatever the estimates say, nothing is read whole again and again if that can be helped. */
    bool helps = has_key || item->from->kind != FROM_TABLE || item->local.count > 0;
    bool hashes = (before->placed || search->wish->repeated) && !in_order && can_be_kept(item) && helps &&
                  (!follows || (passes > FEW_PASSES && hash_cost < cost));
    cost = (hashes ? hash_cost : cost) + passes * rows * estimate_test_cost(&search->conditions);
    *step =
        (struct step){next,
                      hashes,
                      in_order,
                      {fmin(fmax(passes * rows, 1), 1e30), before->step.total.cost + cost * before->factor}};
    return 0;
}

static double rank_of(const struct path *path)
{
    return path->step.total.cost + path->extra + path->step.total.rows;
}

static void offer(struct search *search, struct path path)
{
    struct path *rival = NULL;
    for (struct path *kept = search->beam; kept < search->beam + search->count; kept++) {
        if (kept->placed == path.placed && (kept->extra > 0) == (path.extra > 0)) {
            rival = kept;
            break;
        }
        if (search->count == search->width && (!rival || rank_of(kept) > rank_of(rival)))
            rival = kept;
    }
    if (!rival)
        search->beam[search->count++] = path;
    else if (rank_of(&path) < rank_of(rival))
        *rival = path;
}

double joining_rows(const struct joining *joining)
{
    double rows = 1;
    for (size_t i = 0; i < joining->count; i++)
        rows = fmin(rows * fan_out(joining, only(i) - 1, i), 1e30);
    return fmax(rows, 1);
}

/* With a LIMIT, rows that come in the wished order are read only in part. */
static int try_first(struct search *search, size_t first, bool in_order, double result_rows)
{
    const struct wish *wish = search->wish;
    const struct item *item = &search->joining->items[first];
    struct path path = {NULL, only(first), .factor = 1};
    if (try_step(search, &(struct path){.step.total.rows = 1, .factor = 1}, first, in_order, &path.step) != 0)
        return -1;
    struct estimate *total = &path.step.total;
    if (isinf(total->cost) && in_order)
        return 0;
    if (wish->order.count > 0 && !in_order) {
        path.extra = result_rows * (wish->limit > 0 && wish->limit < result_rows ? 1 : SORT_COST);
    } else if (wish->limit > 0 && wish->limit < result_rows && !path.step.hashes) {
        total->cost = fmin(total->cost, SEEK_COST) + total->cost * wish->limit / result_rows;
        total->rows = fmax(total->rows * wish->limit / result_rows, 1);
    }
    if (item->alone.rows < FEW_ROWS && !wish->repeated)
        path.factor = UNDIVIDED_FACTOR;
    /* The working table leads, so that what it joins is looked up, or hashed once for all rounds. */
    if (item->from->kind == FROM_WORKING_TABLE)
        path.factor = 1e-6;
    offer(search, path);
    return 0;
}

static int begin_paths(struct search *search)
{
    const struct joining *joining = search->joining;
    double result_rows = joining_rows(joining);
    for (size_t i = 0; i < joining->count; i++) {
        const struct item *item = &joining->items[i];
        bool may_give_order = search->wish->order.count > 0 && item->from->kind == FROM_TABLE;
        if (!item->needs && ((may_give_order && try_first(search, i, true, result_rows) != 0) ||
                             try_first(search, i, false, result_rows) != 0))
            return -1;
    }
    return 0;
}

static bool is_tied_in(const struct joining *joining, item_set placed, size_t next)
{
    const struct list *conditions = conditions_of(joining, next);
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = conditions->items[i];
        if (arrives_with(condition, placed, next) &&
            ((condition->reads & placed) || condition->reads_outside))
            return true;
    }
    return joining->items[next].needs || joining->items[next].alone.rows <= 1;
}

/* Estimates are rough, so a cross product waits for every item that a condition ties in. */
static int extend_path(struct search *search, const struct path *before)
{
    const struct joining *joining = search->joining;
    item_set ready = 0, tied = 0;
    for (size_t i = 0; i < joining->count; i++) {
        if ((before->placed & only(i)) || (joining->items[i].needs & ~before->placed))
            continue;
        ready |= only(i);
        tied |= is_tied_in(joining, before->placed, i) ? only(i) : 0;
    }
    for (size_t i = 0; i < joining->count; i++) {
        struct path path = {before, before->placed | only(i), .factor = before->factor,
                            .extra = before->extra};
        if (!((tied ? tied : ready) & only(i)))
            continue;
        if (try_step(search, before, i, false, &path.step) != 0)
            return -1;
        offer(search, path);
    }
    return 0;
}

int joining_search(struct joining *joining, const struct wish *wish)
{
    size_t count = joining->count, width = BEAM_WORK / (count * count);
    struct search search = {joining, wish, .width = count == 1 ? 2 : width < BEAM_MAX ? width : BEAM_MAX};
    struct arena arena = {0};
    int status = 0;
    for (size_t length = 1; length <= count && status == 0; length++) {
        const struct path *before = search.beam;
        size_t before_count = search.count;
        search.count = 0;
        if (!(search.beam = arena_array(&arena, search.width, sizeof *search.beam)))
            status = error_no_memory(joining->planner->err);
        else if (length == 1)
            status = begin_paths(&search);
        for (size_t i = 0; i < before_count && status == 0; i++)
            status = extend_path(&search, &before[i]);
    }
    const struct path *best = status == 0 ? search.beam : NULL;
    for (size_t i = 1; best && i < search.count; i++)
        best = rank_of(&search.beam[i]) < rank_of(best) ? &search.beam[i] : best;
    for (size_t place = count; best; best = best->before)
        joining->steps[--place] = best->step;
    arena_free(&arena);
    return status;
}

#include "storage/line/borrower.h"

enum { FIRST_APPETITE = 4 };

struct shelf {
    struct place {
        uint64_t copy_id; /* 0 if `line` holds nothing */
        struct line *line;
    } places[PLACE_COUNT];

    uint64_t ahead_copy_id;
    struct line *ahead;
    size_t ahead_capacity, ahead_count, ahead_next;
    size_t appetite;

    struct error failure;
};

static const struct line nothing = {.kind = LINE_LEAF};

static const struct line *fail_for_memory(struct borrower *borrower)
{
    borrower->state = BORROWER_FAILED;
    if (borrower->shelf)
        error_no_memory(&borrower->shelf->failure);
    return &nothing;
}

void borrower_enter(struct borrower *borrower, const struct copy *copies, size_t count)
{
    if (borrower->state != BORROWER_SOUND)
        return;
    if (!borrower->shelf && !(borrower->shelf = arena_array(borrower->arena, 1, sizeof *borrower->shelf))) {
        fail_for_memory(borrower);
        return;
    }
    borrower->shelf->appetite = FIRST_APPETITE;
    const struct copy *copy = borrower->source->choose(borrower->source, copies, count);
    if (copy) {
        borrower->owner.copy = *copy;
        return;
    }
    borrower->state = BORROWER_FAILED;
    error_describe(&borrower->shelf->failure, "57P03", "Try again, in a new transaction.",
                   "no node that holds a part of this snapshot is in the cluster");
}

static struct line *allocate_lines(struct arena *arena, size_t count)
{
    uint8_t *memory = arena_alloc(arena, count * LINE_BYTES + CPU_LINE_BYTES);
    return memory ? (struct line *)(memory + (-(uintptr_t)memory & (CPU_LINE_BYTES - 1))) : NULL;
}

/* Returns how many lines it got. */
static size_t fetch(struct borrower *borrower, const line_id *ids, size_t count, bool scanning,
                    struct line *lines)
{
    struct line_request request = {borrower->owner, borrower->epoch, ids,
                                   count,           scanning,        borrower->patience};
    int got = borrower->source->fetch(borrower->source, &request, lines, &borrower->shelf->failure);
    if (got > 0) {
        *borrower->line_count += (uint64_t)got;
        return (size_t)got;
    }
    borrower->state = got == 0 ? BORROWER_MISSED : BORROWER_FAILED;
    return 0;
}

const struct line *borrower_read(struct borrower *borrower, line_id id, unsigned place)
{
    if (borrower->state != BORROWER_SOUND)
        return &nothing;
    struct place *held = &borrower->shelf->places[place];
    if (held->copy_id == borrower->owner.copy.id && held->line->id == id)
        return held->line;
    if (!held->line && !(held->line = allocate_lines(borrower->arena, 1)))
        return fail_for_memory(borrower);
    held->copy_id = fetch(borrower, &id, 1, false, held->line) ? borrower->owner.copy.id : 0;
    return held->copy_id ? held->line : &nothing;
}

static bool is_read_ahead(const struct borrower *borrower, line_id id)
{
    const struct shelf *shelf = borrower->shelf;
    return shelf->ahead_next < shelf->ahead_count && shelf->ahead_copy_id == borrower->owner.copy.id &&
           shelf->ahead[shelf->ahead_next].id == id;
}

size_t borrower_appetite(const struct borrower *borrower)
{
    return borrower->state == BORROWER_SOUND ? borrower->shelf->appetite : 1;
}

const struct line *borrower_read_ahead(struct borrower *borrower, const line_id *ids, size_t count)
{
    if (borrower->state != BORROWER_SOUND)
        return &nothing;
    struct shelf *shelf = borrower->shelf;
    if (is_read_ahead(borrower, ids[0]))
        return &shelf->ahead[shelf->ahead_next++];
    if (shelf->ahead_capacity < count) {
        if (!(shelf->ahead = allocate_lines(borrower->arena, shelf->appetite)))
            return fail_for_memory(borrower);
        shelf->ahead_capacity = shelf->appetite;
    }
    shelf->ahead_count = fetch(borrower, ids, count, true, shelf->ahead);
    shelf->ahead_copy_id = borrower->owner.copy.id;
    shelf->ahead_next = 1;
    if (shelf->ahead_count > 1 && shelf->appetite < FETCH_MAX_LINES)
        shelf->appetite *= 4;
    return shelf->ahead_count ? shelf->ahead : &nothing;
}

int borrower_describe(const struct borrower *borrower, struct error *err)
{
    if (borrower->state == BORROWER_MISSED)
        return error_set(err, "57014", NULL, "the statement needs a line from another node");
    if (!borrower->shelf)
        return error_no_memory(err);
    *err = borrower->shelf->failure;
    /* Drivers take class 08 for the end of their own connection. */
    if (error_is(err, HOME_IS_GONE))
        memcpy(err->sqlstate, "57P03", sizeof err->sqlstate);
    return -1;
}

bool borrower_recover(struct borrower *borrower)
{
    if (borrower->state != BORROWER_FAILED || !borrower->shelf ||
        !error_is(&borrower->shelf->failure, HOME_IS_GONE))
        return false;
    borrower->state = BORROWER_SOUND;
    return true;
}

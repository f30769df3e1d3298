#include "storage/line/history.h"

#include <assert.h>
#include <stdlib.h>

struct old_image {
    uint64_t from_epoch, until_epoch; /* the second is the first that does not see it */
    void *image;
    struct old_image *_Atomic older;

    /* The rest is the writer's. */
    struct old_image *next; /* in `replaced`, a pin's `held`, or `unlinked` */
    struct object *owner;
    image_release *release;
    union {
        struct chain *chain;
        uint64_t unlinked_era;
    };
};

void history_init(struct history *history, size_t budget_bytes)
{
    *history = (struct history){.era = 1, .epoch = 1, .budget_bytes = budget_bytes};
}

void history_free(struct history *history)
{
    history_reclaim(history);
    for (struct pin *pin = history->pins, *next; pin; pin = next) {
        assert(!pin->epoch);
        next = pin->next;
        free(pin);
    }
    history->pins = NULL;
}

static size_t used_bytes(const struct history *history)
{
    return atomic_load_explicit(&history->used_bytes, memory_order_relaxed);
}

/* Ending readers is worth it only if what they hold is a noticeable share of the budget. */
static void revoke_costly_pins(struct history *history)
{
    enum { BUDGET_BYTES_PER_HELD_IMAGE = 32 * 1024 };
    size_t held = 0;
    for (struct pin *pin = history->pins; pin; pin = pin->next)
        for (const struct old_image *old = pin->held; old; old = old->next)
            held++;
    if (held > history->budget_bytes / BUDGET_BYTES_PER_HELD_IMAGE)
        history->revoked_before = history->published;
}

int history_charge(struct history *history, size_t size, struct error *err)
{
    if (history->charges_to_fault && --history->charges_to_fault == 0)
        return error_no_memory(err);
    if (used_bytes(history) + size > history->budget_bytes && !history->overdraft) {
        history_reclaim(history);
        if (used_bytes(history) + size > history->budget_bytes) {
            revoke_costly_pins(history);
            return error_set(err, "53200", "Raise --memory, or cache fewer tables.",
                             "out of memory: the budget of %zu bytes for data is spent",
                             history->budget_bytes);
        }
    }
    atomic_store_explicit(&history->used_bytes, used_bytes(history) + size, memory_order_relaxed);
    return 0;
}

void history_refund(struct history *history, size_t size)
{
    atomic_store_explicit(&history->used_bytes, used_bytes(history) - size, memory_order_relaxed);
}

void *history_allocate(struct history *history, size_t size, struct error *err)
{
    if (history_charge(history, size, err) != 0)
        return NULL;
    void *memory = calloc(1, size);
    if (!memory) {
        history_refund(history, size);
        error_no_memory(err);
    }
    return memory;
}

void history_deallocate(struct history *history, void *memory, size_t size)
{
    history_refund(history, size);
    free(memory);
}

void *object_create(struct history *history, size_t size, void (*destroy)(struct history *, struct object *),
                    struct error *err)
{
    struct object *object = history_allocate(history, size, err);
    if (object)
        *object = (struct object){.epoch = history->epoch, .references = 1, .destroy = destroy};
    return object;
}

void object_release(struct history *history, struct object *object)
{
    if (object && --object->references == 0)
        object->destroy(history, object);
}

int chain_replace(struct history *history, struct object *owner, struct chain *chain, void *image,
                  image_release *release, struct error *err)
{
    void *previous = chain_newest(chain);
    uint64_t from_epoch = previous ? *(const uint64_t *)previous : history->epoch;
    bool published = from_epoch != history->epoch;
    if (published) {
        struct old_image *old = history_allocate(history, sizeof *old, err);
        if (!old)
            return -1;
        *old = (struct old_image){.from_epoch = from_epoch,
                                  .until_epoch = history->epoch,
                                  .image = previous,
                                  .older = atomic_load_explicit(&chain->older, memory_order_relaxed),
                                  .next = history->replaced,
                                  .owner = owner,
                                  .release = release,
                                  .chain = chain};
        history->replaced = old;
        if (owner)
            owner->references++;
        atomic_store_explicit(&chain->older, old, memory_order_release);
    }
    /* A reader that sees the new image also sees the stamp and the record. */
    atomic_store_explicit(&chain->changed, history->epoch, memory_order_relaxed);
    atomic_store_explicit(&chain->newest, image, memory_order_release);
    if (previous && !published)
        release(history, owner, chain, previous);
    return 0;
}

static void release_object(struct history *history, struct object *owner, struct chain *chain, void *image)
{
    (void)owner;
    (void)chain;
    object_release(history, image);
}

int chain_replace_object(struct history *history, struct object *owner, struct chain *chain,
                         struct object *image, struct error *err)
{
    if (chain_replace(history, owner, chain, image, release_object, err) == 0)
        return 0;
    object_release(history, image);
    return -1;
}

void history_visit_replaced(const struct history *history, image_release *release,
                            void (*visit)(void *context, const struct object *owner, const void *old_image,
                                          const void *new_image),
                            void *context)
{
    for (const struct old_image *old = history->replaced; old; old = old->next)
        if (old->release == release)
            visit(context, old->owner, old->image, chain_newest(old->chain));
}

const void *chain_walk(const struct chain *chain, struct view view)
{
    struct history *history = view.pin->history;
    const void *image;
    uint64_t discards;
    view.pin->walk_era = history->era;
    /* A discard moves an image from the records back to `newest`, and a walk could miss it in both. */
    do {
        discards = history->discards;
        image = chain->newest;
        const struct old_image *old = chain->older;
        while (old && old->from_epoch > view.epoch)
            old = old->older;
        if (old && view.epoch < old->until_epoch)
            image = old->image;
    } while (discards != history->discards);
    atomic_store_explicit(&view.pin->walk_era, 0, memory_order_release);
    return image;
}

/* Takes the record off its chain, frees its image unless a discard has put that back, and starts its grace.
 */
static void unlink_image(struct history *history, struct old_image *old, bool free_image)
{
    struct old_image *_Atomic *link = &old->chain->older;
    while (*link != old)
        link = &(*link)->older;
    *link = old->older;
    if (free_image)
        old->release(history, old->owner, old->chain, old->image);
    object_release(history, old->owner);

    old->unlinked_era = history->era;
    old->next = NULL;
    *(history->unlinked ? &history->unlinked_last->next : &history->unlinked) = old;
    history->unlinked_last = old;
}

static void end_grace(struct history *history)
{
    if (!history->unlinked)
        return;
    uint64_t oldest_walk = ++history->era;
    for (struct pin *pin = history->pins; pin; pin = pin->next) {
        uint64_t era = pin->walk_era;
        if (era && era < oldest_walk)
            oldest_walk = era;
    }
    while (history->unlinked && history->unlinked->unlinked_era < oldest_walk) {
        struct old_image *old = history->unlinked;
        history->unlinked = old->next;
        history_deallocate(history, old, sizeof *old);
    }
}

/* Returns one pin for each pinned epoch, the newest first. Pins that moved add their images to `loose`. */
static struct pin *survey_pins(struct history *history, struct old_image **loose)
{
    struct pin *newest = NULL;
    for (struct pin *pin = history->pins; pin; pin = pin->next) {
        uint64_t epoch = pin->epoch;
        while (epoch != pin->seen_epoch && pin->held) {
            struct old_image *old = pin->held;
            pin->held = old->next;
            old->next = *loose;
            *loose = old;
        }
        pin->seen_epoch = epoch;
        if (!epoch)
            continue;
        struct pin **link = &newest;
        while (*link && (*link)->seen_epoch > epoch)
            link = &(*link)->next_older;
        if (!*link || (*link)->seen_epoch != epoch) {
            pin->next_older = *link;
            *link = pin;
        }
    }
    return newest;
}

static void reclaim(struct history *history, struct old_image *loose)
{
    struct pin *pins = survey_pins(history, &loose);
    for (struct old_image *old = loose, *next; old; old = next) {
        next = old->next;
        struct pin *pin = pins;
        while (pin && pin->seen_epoch >= old->until_epoch)
            pin = pin->next_older;
        if (pin && pin->seen_epoch >= old->from_epoch) {
            old->next = pin->held;
            pin->held = old;
        } else {
            unlink_image(history, old, true);
        }
    }
    end_grace(history);
}

void history_reclaim(struct history *history)
{
    reclaim(history, NULL);
}

void history_commit(struct history *history)
{
    struct old_image *replaced = history->replaced;
    history->replaced = NULL;
    history->published = history->epoch++;
    reclaim(history, replaced);
}

void history_discard(struct history *history)
{
    for (struct old_image *old = history->replaced; old; old = old->next) {
        void *unpublished = atomic_exchange(&old->chain->newest, old->image);
        if (unpublished)
            old->release(history, old->owner, old->chain, unpublished);
    }
    history->discards++;
    while (history->replaced) {
        struct old_image *old = history->replaced;
        history->replaced = old->next;
        unlink_image(history, old, false);
    }
    history_reclaim(history);
}

struct pin *pin_take(struct history *history)
{
    for (struct pin *pin = history->pins; pin; pin = pin->next)
        if (!pin->taken && !atomic_exchange(&pin->taken, true))
            return pin;
    struct pin *pin = aligned_alloc(alignof(struct pin), sizeof *pin);
    if (!pin)
        return NULL;
    *pin = (struct pin){.taken = true, .history = history, .next = history->pins};
    while (!atomic_compare_exchange_weak(&history->pins, &pin->next, pin))
        continue;
    return pin;
}

void pin_give_back(struct pin *pin)
{
    pin_clear(pin);
    pin->foreign = false;
    pin->taken = false;
}

struct view pin_set(struct pin *pin)
{
    /* The writer publishes and then reads the pins, so if the epoch still stands it will see this one. */
    uint64_t epoch;
    do {
        epoch = pin->history->published;
        pin->epoch = epoch;
    } while (epoch != pin->history->published);
    return (struct view){epoch, pin};
}

void pin_clear(struct pin *pin)
{
    atomic_store_explicit(&pin->epoch, 0, memory_order_release);
}

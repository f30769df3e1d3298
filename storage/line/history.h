/* storage/line/history.h: epochs, the images that each one wrote, and when they may be freed.
 *
 *   chain: changed = 9
 *          newest ----------------------------> image of epoch 9
 *          older --> [7, 9) --> [2, 4)          records, each with the image that those epochs see
 *
 * A reader whose epoch is at least `changed` takes `newest` with two plain loads. Any other walks the
 * records. It never looks into an image that is not its own, so an image is freed as soon as no pin lies in
 * its range, even between two that are kept. The small records are what other readers walk through, so those
 * wait out a grace period: until every walk that began before the unlinking has ended.
 *
 * Lines and objects (catalogs, shard maps) are versioned alike. Only the writer's thread may call a function
 * here, unless it takes a view or a pin. */
#pragma once

#include "base/error.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { CPU_LINE_BYTES = 64 };

struct history;
struct old_image;

/* Memory that is not a line. Only the writer counts references; a reader's pin keeps one alive for it. */
struct object {
    uint64_t epoch; /* first, as in every image */
    size_t references;
    void (*destroy)(struct history *history, struct object *object);
};

struct chain {
    _Atomic uint64_t changed; /* no image is newer than this; a discard leaves it high */
    void *_Atomic newest;     /* NULL if the thing does not exist now */
    struct old_image *_Atomic older;
};

/* One reader's slot. Pins are reused, and freed only with the history. */
struct pin {
    alignas(CPU_LINE_BYTES) _Atomic uint64_t epoch; /* 0 when idle */
    _Atomic uint64_t walk_era;                      /* the grace mark; 0 except during a walk */
    atomic_bool taken;
    atomic_bool foreign; /* it stands for readers on other nodes */
    struct history *history;

    alignas(CPU_LINE_BYTES) struct pin *next;
    /* The writer's notes. Images wait on a pin that needs them, and cost nothing until it moves. */
    uint64_t seen_epoch;
    struct old_image *held;
    struct pin *next_older;
};

struct history {
    alignas(CPU_LINE_BYTES) _Atomic uint64_t published;
    _Atomic uint64_t era, discards;
    _Atomic uint64_t revoked_before; /* readers of earlier epochs are asked to let go */
    struct pin *_Atomic pins;

    alignas(CPU_LINE_BYTES) _Atomic size_t used_bytes;
    size_t budget_bytes;
    bool overdraft;             /* ignore the budget, for a change that frees more than it takes */
    size_t charges_to_fault;    /* for tests: if not 0, that charge from now fails */
    uint64_t epoch;             /* the one being written */
    struct old_image *replaced; /* by that epoch */
    struct old_image *unlinked, *unlinked_last;
};

/* What one reader sees. */
struct view {
    uint64_t epoch;
    struct pin *pin;
};

/* The writer sees every newest image. */
#define WRITER_VIEW ((struct view){.epoch = UINT64_MAX})

void history_init(struct history *history, size_t budget_bytes);
/* No pin may be in use. */
void history_free(struct history *history);

void history_commit(struct history *history);
/* Puts back every image that the epoch replaced. */
void history_discard(struct history *history);
void history_reclaim(struct history *history);

/* Counts bytes against the budget, reclaiming first if need be. Fails with 53200. */
int history_charge(struct history *history, size_t size, struct error *err);
void history_refund(struct history *history, size_t size);
/* Zeroed and charged. */
void *history_allocate(struct history *history, size_t size, struct error *err);
void history_deallocate(struct history *history, void *memory, size_t size);

/* Allocates `size` bytes that begin with an object of this epoch, with one reference. */
void *object_create(struct history *history, size_t size, void (*destroy)(struct history *, struct object *),
                    struct error *err);
/* `object` may be NULL. */
void object_release(struct history *history, struct object *object);

/* Frees an image that has left `chain`. */
typedef void image_release(struct history *history, struct object *owner, struct chain *chain, void *image);

/* Makes `image`, which may be NULL, the newest. The chain lies in `owner`, or outlives the history if that is
 * NULL. On failure nothing has changed. A discard does not undo this if the chain had no newest image. */
int chain_replace(struct history *history, struct object *owner, struct chain *chain, void *image,
                  image_release *release, struct error *err);
/* The same for a chain of objects. It takes over the reference to `image`, even on failure. */
int chain_replace_object(struct history *history, struct object *owner, struct chain *chain,
                         struct object *image, struct error *err);

/* Visits each published image that the open epoch has replaced, and that `release` would free. */
void history_visit_replaced(const struct history *history, image_release *release,
                            void (*visit)(void *context, const struct object *owner, const void *old_image,
                                          const void *new_image),
                            void *context);

/* The slow path of chain_read(). */
const void *chain_walk(const struct chain *chain, struct view view);

/* The thing must exist at the view's epoch. */
static inline const void *chain_read(const struct chain *chain, struct view view)
{
    const void *newest = atomic_load_explicit(&chain->newest, memory_order_acquire);
    if (atomic_load_explicit(&chain->changed, memory_order_relaxed) <= view.epoch)
        return newest;
    return chain_walk(chain, view);
}

static inline void *chain_newest(const struct chain *chain)
{
    return atomic_load_explicit(&chain->newest, memory_order_relaxed);
}

/* On any thread. NULL if there is no memory. */
struct pin *pin_take(struct history *history);
void pin_give_back(struct pin *pin);
/* Pins the newest published epoch. */
struct view pin_set(struct pin *pin);
void pin_clear(struct pin *pin);

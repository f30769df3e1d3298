#include "storage/table/state.h"

#include <assert.h>
#include <stdlib.h>

/* One huge row must not keep its buffers for ever. */
enum { SCRATCH_KEPT_BYTES = 64 * 1024 };

struct store *store_create(size_t budget_bytes, struct error *err)
{
    struct store *store = aligned_alloc(alignof(struct store), sizeof *store);
    if (!store) {
        error_no_memory(err);
        return NULL;
    }
    memset(store, 0, sizeof *store);
    history_init(&store->history, budget_bytes);
    store->transaction.writer.history = &store->history;
    store->transaction.records = &store->records;
    struct writer *writer = transaction_writer(&store->transaction, err);
    int result = records_init(&store->records, writer);
    writer_commit(writer);
    if (result == 0)
        return store;
    store_destroy(store);
    return NULL;
}

static void free_scratch(struct transaction *transaction, size_t kept_bytes)
{
    struct buffer *buffers[] = {&transaction->row.key,       &transaction->row.value,
                                &transaction->old_entry.key, &transaction->old_entry.value,
                                &transaction->new_entry.key, &transaction->new_entry.value,
                                &transaction->old_value,     &transaction->writer.posting};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i]->capacity > kept_bytes)
            buffer_free(buffers[i]);
    arena_free(&transaction->arena);
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    assert(!store->transaction.open);
    free_scratch(&store->transaction, 0);
    history_free(&store->history);
    records_free(&store->records, &store->history);
    assert(store_used_bytes(store) == 0);
    free(store);
}

void store_set_budget(struct store *store, size_t budget_bytes)
{
    store->history.budget_bytes = budget_bytes;
}

void store_set_index_compiler(struct store *store, const struct index_compiler *compiler)
{
    store->transaction.compiler = compiler;
}

size_t store_used_bytes(const struct store *store)
{
    return atomic_load_explicit(&store->history.used_bytes, memory_order_relaxed);
}

size_t store_budget_bytes(const struct store *store)
{
    return store->history.budget_bytes;
}

struct transaction *transaction_begin(struct store *store, struct error *err)
{
    (void)err;
    assert(!store->transaction.open);
    store->transaction.open = true;
    return &store->transaction;
}

static void end_transaction(struct transaction *transaction)
{
    assert(transaction->open);
    transaction->open = false;
    transaction->writer.err = NULL;
    transaction->line = 0;
    deferred_end(&transaction->deferred);
    object_release(transaction->writer.history, (struct object *)transaction->kept);
    transaction->kept = NULL;
    records_end_epoch(transaction->records, transaction->writer.history);
    free_scratch(transaction, SCRATCH_KEPT_BYTES);
}

void transaction_commit(struct transaction *transaction)
{
    assert(transaction->deferred.rows.changes.size == 0);
    end_transaction(transaction);
    writer_commit(&transaction->writer);
}

void transaction_discard(struct transaction *transaction)
{
    end_transaction(transaction);
    writer_discard(&transaction->writer);
}

void transaction_reclaim(struct store *store)
{
    history_reclaim(&store->history);
}

const struct catalog *transaction_catalog(const struct transaction *transaction)
{
    return chain_newest(&transaction->records->catalogs);
}

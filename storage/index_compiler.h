/* storage/index_compiler.h: how the writer evaluates the expressions and the predicate of an index.
 * server/ wires it to sql/. Only the writer's thread calls it. */
#pragma once

#include "storage/definition.h"
#include "storage/store.h"

struct index_program;

struct index_compiler {
    /* The program may borrow from both definitions. Returns NULL on failure. */
    struct index_program *(*compile)(const struct table *table, const struct index *index, struct error *err);
    /* Returns 1 if the row belongs in the index, and then sets `keys` at the place of each computed column,
     * in `arena`; or 0; or -1. The same row always gives the same result. */
    int (*run)(struct index_program *program, const struct value *row, struct value *keys,
               struct arena *arena, struct error *err);
    void (*free)(struct index_program *program);
};

/* Before any such index gets a row. The compiler outlives the store. */
void store_set_index_compiler(struct store *store, const struct index_compiler *compiler);

#include "server/log_writer.h"

static int define(void *self, const struct change *changes, size_t count, struct error *notice,
                  struct error *err)
{
    return ingest_define(self, changes, count, notice, err);
}

static int resume(void *self, uint32_t table_id, bool skip, struct error *err)
{
    return skip ? ingest_skip(self, table_id, err) : ingest_resume(self, table_id, err);
}

static struct load *load_begin(void *self, const struct table *table, struct error *err)
{
    return ingest_load_begin(self, table, err);
}

static int replicate(void *self, const struct catalog *catalog, const struct replica_step *step,
                     struct error *notice, struct error *err)
{
    return ingest_replicate(self, catalog, step, notice, err);
}

static int checkpoint(void *self, struct error *err)
{
    return ingest_checkpoint(self, err);
}

struct log_writer log_writer_over(struct ingest *ingest)
{
    return (struct log_writer){
        .self = ingest,
        .define = define,
        .resume = resume,
        .replicate = replicate,
        .load_begin = load_begin,
        .load_row = ingest_load_row,
        .load_commit = ingest_load_commit,
        .load_free = ingest_load_free,
        .checkpoint = checkpoint,
    };
}

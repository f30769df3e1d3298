/* Each item is its kind and then its fields: varints, and strings with their zero bytes. */
#include "ingest/shared/news.h"

#include "base/codec.h"

#include <stdlib.h>

enum item_kind { NEWS_READY, NEWS_SOURCES, NEWS_BATCH, NEWS_REJECT };

/* The rows point to constant words. */
static void code_word(struct codec *codec, const char **word)
{
    static const char *const words[] = {"",       "loading",     "following", "stopped",
                                        "paused", "transaction", "key"};
    size_t number = COUNT_OF(words) - 1;
    while (number > 0 && (!codec->out || !*word || strcmp(*word, words[number]) != 0))
        number--;
    *word = CODE(codec, number) < COUNT_OF(words) ? words[number] : "";
}

static void code_source(struct codec *codec, struct source_row *row)
{
    code_text(codec, row->schema, sizeof row->schema);
    code_text(codec, row->table, sizeof row->table);
    code_text(codec, row->topic, sizeof row->topic);
    code_text(codec, row->position, sizeof row->position);
    code_word(codec, &row->state);
    code_word(codec, &row->consistency);
    CODE(codec, row->is_loading);
    CODE(codec, row->partition);
    CODE(codec, row->next_offset);
    CODE(codec, row->end_offset);
    CODE(codec, row->lag);
}

static void code_batch(struct codec *codec, struct batch_row *row)
{
    code_text(codec, row->topic, sizeof row->topic);
    CODE(codec, row->batch);
    CODE(codec, row->partition);
    int64_t *numbers[] = {&row->first_offset, &row->last_offset, &row->rows, &row->duration_us,
                          &row->published_us};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        CODE(codec, *numbers[i]);
}

static void code_reject(struct codec *codec, struct reject_row *row)
{
    code_text(codec, row->schema, sizeof row->schema);
    code_text(codec, row->table, sizeof row->table);
    code_text(codec, row->topic, sizeof row->topic);
    code_text(codec, row->sqlstate, sizeof row->sqlstate);
    code_text(codec, row->cause, sizeof row->cause);
    code_text(codec, row->hint, sizeof row->hint);
    CODE(codec, row->partition);
    CODE(codec, row->offset);
    CODE(codec, row->skipped);
    CODE(codec, row->rejected_us);
}

void news_write(struct status *status, struct status_marks *told, struct buffer *out)
{
    struct status_marks now = status_marks(status);
    struct codec codec = {out};
    struct arena arena = {0};
    struct error ignored;
    size_t count;
    struct source_row *sources;
    if (now.sources != told->sources && status_sources(status, &arena, &sources, &count, &ignored) == 0) {
        buffer_append_byte(out, NEWS_SOURCES);
        buffer_append_varint(out, count);
        for (size_t i = 0; i < count; i++)
            code_source(&codec, &sources[i]);
    }
    struct batch_row *batches;
    if (now.batches != told->batches && status_batches(status, &arena, &batches, &count, &ignored) == 0) {
        size_t fresh = now.batches - told->batches;
        for (size_t i = fresh < count ? count - fresh : 0; i < count; i++) {
            buffer_append_byte(out, NEWS_BATCH);
            code_batch(&codec, &batches[i]);
        }
    }
    struct reject_row *rejects;
    if (now.rejects != told->rejects && status_rejects(status, &arena, &rejects, &count, &ignored) == 0)
        for (size_t i = 0; i < count; i++) {
            buffer_append_byte(out, NEWS_REJECT);
            code_reject(&codec, &rejects[i]);
        }
    arena_free(&arena);
    *told = now;
}

void news_write_ready(struct buffer *out)
{
    buffer_append_byte(out, NEWS_READY);
}

static void read_sources(struct codec *codec, struct status *status)
{
    uint64_t count = reader_varint(&codec->in);
    struct source_row *rows = count <= codec->in.rest.size ? calloc(count + 1, sizeof *rows) : NULL;
    codec->in.failed |= !rows;
    for (size_t i = 0; !codec->in.failed && i < count; i++)
        code_source(codec, &rows[i]);
    if (codec->in.failed)
        free(rows);
    else
        status_set_sources(status, rows, count);
}

bool news_read(struct slice news, struct status *status)
{
    bool is_ready = false;
    for (struct codec codec = {.in = reader_of(news)}; !codec.in.failed && codec.in.rest.size > 0;) {
        uint8_t kind = reader_byte(&codec.in);
        is_ready |= kind == NEWS_READY;
        if (kind == NEWS_SOURCES) {
            read_sources(&codec, status);
        } else if (kind == NEWS_BATCH) {
            struct batch_row row = {0};
            code_batch(&codec, &row);
            status_add_batch(status, &row);
        } else if (kind == NEWS_REJECT) {
            struct reject_row row = {0};
            code_reject(&codec, &row);
            status_add_reject(status, &row);
        }
    }
    return is_ready;
}

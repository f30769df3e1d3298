#include "sql/statements.h"

#include "sql/parse/lexer.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

enum { BUCKET_COUNT = 4096 };

struct statement_record {
    struct statement_record *next;
    uint64_t hash; /* of the whole shape, of which `text` may be only the beginning */
    _Atomic uint64_t calls, errors, rows, total_us, longest_us;
    size_t size;
    uint8_t text[];
};

struct statements {
    pthread_mutex_t mutex;
    size_t count;
    struct statement_record *buckets[BUCKET_COUNT];
};

const struct column statement_columns[STATEMENT_COLUMN_COUNT] = {
    {"query", &type_text, NO_TYPMOD},      {"calls", &type_int8, NO_TYPMOD},
    {"errors", &type_int8, NO_TYPMOD},     {"rows", &type_int8, NO_TYPMOD},
    {"total_ms", &type_float8, NO_TYPMOD}, {"mean_ms", &type_float8, NO_TYPMOD},
    {"max_ms", &type_float8, NO_TYPMOD},
};

struct statements *statements_create(void)
{
    struct statements *statements = calloc(1, sizeof *statements);
    if (statements)
        pthread_mutex_init(&statements->mutex, NULL);
    return statements;
}

void statements_destroy(struct statements *statements)
{
    if (!statements)
        return;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        for (struct statement_record *record = statements->buckets[i], *next; record; record = next) {
            next = record->next;
            free(record);
        }
    pthread_mutex_destroy(&statements->mutex);
    free(statements);
}

static bool is_constant(const struct token *token)
{
    const uint8_t *text = token->text.data;
    bool is_name = text[token->text.size - 1] == '"';
    bool is_param = text[0] == '$' && token->text.size > 1 && text[1] >= '0' && text[1] <= '9';
    return token->kind == TOKEN_OTHER ? !is_name && !is_param
                                      : token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL;
}

/* A list of constants counts as two, so that lists of any length have one shape. */
static void write_shape(struct slice text, struct buffer *shape)
{
    static const char list[] = "?, ?";
    for (struct token token; (token = lexer_next(&text)).kind != TOKEN_END && !shape->failed;) {
        bool after_comma = shape->size > 0 && shape->data[shape->size - 1] == ',';
        if (is_constant(&token) && after_comma && shape->size >= sizeof list &&
            memcmp(shape->data + shape->size - sizeof list, list, sizeof list - 1) == 0) {
            shape->size--;
            continue;
        }
        if (token_is_symbol(&token, ';'))
            continue;
        if ((token.spaced || after_comma) && shape->size > 0)
            buffer_append_byte(shape, ' ');
        struct slice word = is_constant(&token) ? slice_of_string("?") : token.text;
        buffer_append(shape, word.data, word.size);
    }
}

static struct statement_record *find(struct statements *statements, struct slice shape, bool may_add)
{
    uint64_t hash = XXH3_64bits(shape.data, shape.size);
    struct statement_record **bucket = &statements->buckets[hash % BUCKET_COUNT], *record = *bucket;
    while (record && record->hash != hash)
        record = record->next;
    if (record || !may_add)
        return record;
    size_t size = shape.size < STATEMENT_MAX_BYTES ? shape.size : STATEMENT_MAX_BYTES;
    while (size < shape.size && (shape.data[size] & 0xc0) == 0x80)
        size--;
    if (!(record = calloc(1, sizeof *record + size)))
        return NULL;
    record->next = *bucket;
    record->hash = hash;
    record->size = size;
    memcpy(record->text, shape.data, size);
    statements->count++;
    return *bucket = record;
}

struct statement_record *statements_find(struct statements *statements, struct slice text)
{
    struct buffer shape = {0};
    write_shape(text, &shape);
    pthread_mutex_lock(&statements->mutex);
    struct statement_record *record = shape.failed || !shape.size ? NULL
                                                                  : find(statements, buffer_slice(&shape),
                                                                         statements->count < STATEMENTS_MAX);
    if (!record)
        record = find(statements, slice_of_string("(others)"), true);
    pthread_mutex_unlock(&statements->mutex);
    buffer_free(&shape);
    return record;
}

void statement_count(struct statement_record *record, int64_t duration_us, uint64_t rows, bool failed)
{
    if (!record)
        return;
    record->calls++;
    record->rows += rows;
    record->total_us += (uint64_t)duration_us;
    if (failed)
        record->errors++;
    for (uint64_t longest = record->longest_us; longest < (uint64_t)duration_us;)
        if (atomic_compare_exchange_weak(&record->longest_us, &longest, (uint64_t)duration_us))
            break;
}

int statements_read(struct statements *statements, struct arena *arena, struct view_rows *rows,
                    struct error *err)
{
    pthread_mutex_lock(&statements->mutex);
    *rows = (struct view_rows){
        arena_array(arena, statements->count, sizeof(struct value[STATEMENT_COLUMN_COUNT]))};
    for (size_t i = 0; rows->values && i < BUCKET_COUNT; i++) {
        for (const struct statement_record *record = statements->buckets[i]; record; record = record->next) {
            uint64_t calls = record->calls;
            double total_ms = (double)record->total_us / 1000;
            if (calls == 0)
                continue;
            struct value row[STATEMENT_COLUMN_COUNT] = {
                value_bytes(record->text, record->size),
                value_integer((int64_t)calls),
                value_integer((int64_t)record->errors),
                value_integer((int64_t)record->rows),
                value_real(total_ms),
                value_real(total_ms / (double)calls),
                value_real((double)record->longest_us / 1000),
            };
            memcpy(&rows->values[rows->count++ * STATEMENT_COLUMN_COUNT], row, sizeof row);
        }
    }
    pthread_mutex_unlock(&statements->mutex);
    return rows->values ? 0 : error_no_memory(err);
}

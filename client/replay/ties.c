#include "client/replay/ties.h"

#include "base/clock.h"

static int declare_cursor(struct database *source, const struct uncut *uncut, struct error *err)
{
    struct buffer sql = {0};
    struct answer answer = {0};
    buffer_printf(&sql, "DECLARE ties NO SCROLL CURSOR FOR %s", uncut->sql);
    int status = sql.failed ? error_no_memory(err) : database_ask(source, buffer_string(&sql), &answer, err);
    if (answer_is_error(&answer))
        status = error_set(err, answer.refusal.sqlstate, NULL, "%s", answer.refusal.message);
    answer_free(&answer);
    buffer_free(&sql);
    return status;
}

/* A walk through the uncut query's rows. Places count from its first. */
struct walk {
    const struct uncut *uncut;
    struct row_tally *tally;
    size_t place, group_start; /* of the next row, and of the first that ties with the last one */
    struct buffer key, group_key, row;
    size_t wrong_row;
};

static size_t answer_place(const struct walk *walk, size_t place)
{
    size_t number = place > walk->uncut->offset ? place - walk->uncut->offset : 0;
    return number < walk->tally->answer->row_count ? number : walk->tally->answer->row_count;
}

/* TIES_UNKNOWN while there is more to see. */
static enum ties_outcome end_group(struct walk *walk)
{
    size_t end = answer_place(walk, walk->place);
    walk->wrong_row = row_tally_match(walk->tally, answer_place(walk, walk->group_start), end);
    walk->group_start = walk->place;
    return walk->wrong_row < end                   ? TIES_FORBID
           : end == walk->tally->answer->row_count ? TIES_ALLOW
                                                   : TIES_UNKNOWN;
}

static enum ties_outcome take_row(struct walk *walk, const PGresult *rows, int row)
{
    const struct answer *answer = walk->tally->answer;
    buffer_clear(&walk->key);
    for (size_t i = 0; i < walk->uncut->key_count; i++)
        answer_append_value(rows, row, walk->uncut->key_columns[i], &walk->key);
    if (!slice_equal(buffer_slice(&walk->key), buffer_slice(&walk->group_key))) {
        enum ties_outcome outcome = end_group(walk);
        if (outcome != TIES_UNKNOWN)
            return outcome;
        buffer_clear(&walk->group_key);
        buffer_append(&walk->group_key, walk->key.data, walk->key.size);
    }
    buffer_clear(&walk->row);
    answer_append_row(rows, row, PQnfields(answer->heading), &walk->row);
    row_tally_offer(walk->tally, buffer_slice(&walk->row));
    walk->place++;
    /* The rest of a large group need not be read. */
    bool all_found =
        walk->tally->covered == answer->row_count && answer_place(walk, walk->place) == answer->row_count;
    return all_found ? end_group(walk) : TIES_UNKNOWN;
}

static enum ties_outcome walk_rows(struct database *source, struct walk *walk, int64_t deadline_us,
                                   struct error *err)
{
    enum ties_outcome outcome = TIES_UNKNOWN;
    for (bool more = true; more && outcome == TIES_UNKNOWN;) {
        if (deadline_us && clock_monotonic_us() > deadline_us) {
            error_describe(err, "57014", NULL, "the source has too many that tie to read in time");
            break;
        }
        PGresult *rows = PQexec(source->connection, "FETCH 1000 FROM ties");
        const char *cause = PQresultErrorField(rows, PG_DIAG_MESSAGE_PRIMARY);
        more = PQresultStatus(rows) == PGRES_TUPLES_OK;
        if (!more)
            error_describe(err, "08006", NULL, "%s", cause ? cause : "the connection was lost");
        else if (PQntuples(rows) == 0)
            outcome = end_group(walk) == TIES_ALLOW ? TIES_ALLOW : TIES_FORBID;
        for (int row = 0; row < PQntuples(rows) && outcome == TIES_UNKNOWN; row++)
            outcome = take_row(walk, rows, row);
        PQclear(rows);
    }
    return outcome;
}

enum ties_outcome ties_check(struct database *source, const struct uncut *uncut, struct row_tally *tally,
                             int64_t timeout_us, size_t *wrong_row, struct error *err)
{
    struct walk walk = {uncut, tally};
    int64_t deadline_us = timeout_us ? clock_monotonic_us() + timeout_us : 0;
    enum ties_outcome outcome =
        declare_cursor(source, uncut, err) == 0 ? walk_rows(source, &walk, deadline_us, err) : TIES_UNKNOWN;
    *wrong_row = walk.wrong_row;
    buffer_free(&walk.key);
    buffer_free(&walk.group_key);
    buffer_free(&walk.row);
    return outcome;
}

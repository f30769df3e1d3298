#include "client/replay/row_tally.h"

#include <stdlib.h>

struct tallied_row {
    struct slice text;
    size_t copies;         /* in the answer */
    size_t offered, round; /* A count from an earlier round stands for 0. */
};

static int compare_rows(const void *first, const void *second)
{
    return slice_compare(((const struct tallied_row *)first)->text,
                         ((const struct tallied_row *)second)->text);
}

int row_tally_init(struct row_tally *tally, const struct answer *answer, struct arena *arena,
                   struct error *err)
{
    struct tallied_row *rows = arena_array(arena, answer->row_count, sizeof *rows);
    if (!rows)
        return error_no_memory(err);
    *tally = (struct row_tally){answer, rows};
    for (size_t i = 0; i < answer->row_count; i++)
        rows[i].text = answer_row(answer, i);
    qsort(rows, answer->row_count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < answer->row_count; i++) {
        if (tally->count == 0 || compare_rows(&rows[tally->count - 1], &rows[i]) != 0)
            rows[tally->count++].text = rows[i].text;
        rows[tally->count - 1].copies++;
    }
    return 0;
}

static struct tallied_row *find(const struct row_tally *tally, struct slice text)
{
    struct tallied_row *row =
        bsearch(&(struct tallied_row){text}, tally->rows, tally->count, sizeof *row, compare_rows);
    if (row && row->round != tally->round)
        *row = (struct tallied_row){row->text, row->copies, 0, tally->round};
    return row;
}

bool row_tally_offer(struct row_tally *tally, struct slice row)
{
    struct tallied_row *found = find(tally, row);
    bool is_wanted = found && found->offered < found->copies;
    if (is_wanted) {
        found->offered++;
        tally->covered++;
    }
    return is_wanted;
}

size_t row_tally_match(struct row_tally *tally, size_t first, size_t end)
{
    for (; first < end; first++) {
        struct tallied_row *row = find(tally, answer_row(tally->answer, first));
        if (row->offered == 0)
            break;
        row->offered--;
    }
    tally->round++;
    tally->covered = 0;
    return first < end ? first : end;
}

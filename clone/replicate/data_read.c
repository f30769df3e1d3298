#include "clone/replicate/data_file.h"

#include "base/csv.h"

#include <stdlib.h>
#include <xxhash.h>

enum { MAX_FIELDS = 1600 };

struct checking {
    struct byte_sink sink, *next;
    XXH3_state_t *checksum;
    uint64_t byte_count, max_bytes;
    bool was_refused;
    struct error refusal;
};

/* Damage may first show as a row that makes no sense, so the rest is still read, to tell which it is. */
static int check_bytes(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    struct checking *checking = (struct checking *)sink;
    XXH3_64bits_update(checking->checksum, bytes.data, bytes.size);
    if ((checking->byte_count += bytes.size) > checking->max_bytes)
        return error_set(err, "XX001", NULL, "the file is too long");
    if (!checking->was_refused)
        checking->was_refused = checking->next->put(checking->next, bytes, &checking->refusal) != 0;
    if (!checking->was_refused || checking->refusal.sqlstate[0] == '2' ||
        error_is(&checking->refusal, "54000"))
        return 0;
    *err = checking->refusal;
    return -1;
}

int data_file_get(const struct data_place *place, const struct data_file *file, struct byte_sink *sink,
                  struct error *err)
{
    struct checking checking = {{check_bytes}, sink, XXH3_createState(), .max_bytes = file->byte_count};
    struct buffer key = {0};
    if (!checking.checksum)
        return error_no_memory(err);
    XXH3_64bits_reset(checking.checksum);
    int status = file_store_get(place->store, place_key(place, file->path, &key), &checking.sink, err);
    if (checking.byte_count > file->byte_count ||
        (status == 0 && XXH3_64bits_digest(checking.checksum) != file->checksum)) {
        status =
            error_set(err, "XX001", "Replicate the table again.",
                      "a data file is damaged, since its checksum does not match: %s", buffer_string(&key));
    } else if (status == 0 && checking.was_refused) {
        *err = checking.refusal;
        status = -1;
    }
    XXH3_freeState(checking.checksum);
    buffer_free(&key);
    return status;
}

struct parsing {
    struct byte_sink sink;
    const struct clone_table *table;
    struct row_sink *rows;
    struct csv_reader reader;
    struct buffer row;
    size_t field_count; /* the header's; 0 until it has come */
    struct csv_field fields[MAX_FIELDS];
    size_t places[MAX_FIELDS]; /* of each column among the fields; `field_count` if it has none */
};

static void match_header(struct parsing *parsing, size_t count)
{
    parsing->field_count = count;
    for (size_t i = 0; i < parsing->table->column_count; i++) {
        struct slice name = slice_of_string(parsing->table->columns[i].name);
        size_t *place = &parsing->places[i];
        for (*place = 0; *place < count && !slice_equal(parsing->fields[*place].text, name);)
            ++*place;
    }
}

static int take_record(struct parsing *parsing, struct slice record, struct error *err)
{
    size_t count = 1;
    parsing->fields[0] = (struct csv_field){0};
    if (record.size > 0 && csv_split(&parsing->reader, record, parsing->fields, MAX_FIELDS, &count, err) != 0)
        return -1;
    if (count > MAX_FIELDS || (parsing->field_count > 0 && count != parsing->field_count))
        return error_set(err, "22P04", NULL, "a line of a data file has %zu fields", count);
    if (parsing->field_count == 0) {
        match_header(parsing, count);
        return 0;
    }
    for (size_t i = 0; i < parsing->table->column_count; i++) {
        size_t place = parsing->places[i];
        bool is_null = place == count || parsing->fields[place].raw.size == 0;
        row_append(&parsing->row, is_null ? (struct slice){0} : parsing->fields[place].text);
    }
    return row_send(&parsing->row, parsing->rows, err);
}

static int parse(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    struct parsing *parsing = (struct parsing *)sink;
    struct slice record;
    int status;
    while ((status = csv_next_record(&parsing->reader, &bytes, &record, err)) > 0)
        if (take_record(parsing, record, err) != 0)
            return -1;
    return status;
}

int data_file_read(const struct data_place *place, const struct data_file *file,
                   const struct clone_table *table, struct row_sink *sink, struct error *err)
{
    if (table->column_count > MAX_FIELDS)
        return error_set(err, "54011", NULL, "there are more than %d columns", MAX_FIELDS);
    struct parsing *parsing = malloc(sizeof *parsing);
    if (!parsing)
        return error_no_memory(err);
    *parsing = (struct parsing){{parse}, table, sink, {{false, ',', '"', '"'}}};
    struct slice record;
    int status = data_file_get(place, file, &parsing->sink, err);
    if (status == 0 && (status = csv_last_record(&parsing->reader, &record, err)) > 0)
        status = take_record(parsing, record, err);
    csv_reader_free(&parsing->reader);
    buffer_free(&parsing->row);
    free(parsing);
    return status;
}

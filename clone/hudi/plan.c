/* What we tell load.scala, and what it answers: {"error":TEXT}, or {"partitions":[[[VALUE...]...]...]}, which
 * has a list for each table. Both come from the same program in the same run, so they have no version. */
#include "clone/hudi/parts.h"

#include "base/json.h"
#include "base/json_text.h"

/* Even of empty values, this many are too many for a message. */
enum { MAX_PARTITIONS = EVENT_MAX_BYTES / 4 };

static void append_places(struct buffer *plan, const char *key, struct column_list list)
{
    buffer_printf(plan, ",\"%s\":[", key);
    for (size_t i = 0; i < list.count; i++)
        json_append_number(plan, i ? "," : "", list.places[i]);
    buffer_append_byte(plan, ']');
}

static void append_table(struct buffer *plan, const struct hudi *hudi, const struct table_load *load)
{
    const struct hudi_table *own = load->own;
    json_append_text(plan, "{\"name\":", load->name);
    json_append_text(plan, ",\"database\":", hudi->base.location.path);
    json_append_text(plan, ",\"path\":", own->path);
    json_append_text(plan, ",\"file\":", own->rows_file.text);
    json_append_number(plan, ",\"rows\":", own->row_count);
    buffer_printf(plan, ",\"appends\":%s", load->appends ? "true" : "false");
    append_places(plan, "keys", own->record_key);
    append_places(plan, "partitionKeys", own->partition_key);
    for (size_t i = 0; i < own->column_count; i++) {
        json_append_text(plan, i ? "},{\"name\":" : ",\"columns\":[{\"name\":", own->columns[i].name);
        json_append_text(plan, ",\"type\":", own->columns[i].type);
    }
    buffer_append_string(plan, "}]}");
}

void hudi_write_plan(const struct hudi *hudi, const struct table_load *loads, size_t count,
                     const char *outcome_path, struct buffer *plan)
{
    buffer_clear(plan);
    json_append_text(plan, "{\"outcome\":", outcome_path);
    json_append_text(plan, ",\"type\":", hudi->settings->type);
    json_append_text(plan, ",\"upload\":", hudi->settings->upload_folder);
    json_append_number(plan, ",\"maxPartitions\":", MAX_PARTITIONS);
    buffer_printf(plan, ",\"keepsFiles\":%s,\"tables\":[", hudi->settings->keeps_files ? "true" : "false");
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(plan, i ? ",\n" : "\n");
        append_table(plan, hudi, &loads[i]);
    }
    buffer_append_string(plan, "]}\n");
}

/* NULL for null. */
static int read_text(struct json *json, struct arena *arena, const char **text, struct error *err)
{
    struct json_value value = json_read(json);
    struct slice characters;
    *text = NULL;
    if (value.kind != JSON_STRING)
        return 0;
    if (json_string(&value, arena, &characters, err) != 0)
        return -1;
    return (*text = arena_string(arena, characters)) ? 0 : error_no_memory(err);
}

static int read_partitions(struct json *json, struct arena *arena, struct hudi_table *own, struct error *err)
{
    struct column_list key = own->partition_key;
    struct buffer values = {0};
    int status = 0;
    for (bool is_list = json_enter(json, JSON_ARRAY); is_list && json_next_element(json);)
        for (bool has_values = json_enter(json, JSON_ARRAY); has_values && json_next_element(json);) {
            const char *text;
            status |= read_text(json, arena, &text, err);
            buffer_append(&values, (const void *)&text, sizeof text);
        }
    own->partition_count = key.count ? values.size / sizeof(char *) / key.count : 0;
    own->partition_values = (const char **)arena_copy(arena, values.data, values.size);
    own->partition_types = arena_array(arena, key.count, sizeof *own->partition_types);
    if (values.failed || !own->partition_values || !own->partition_types)
        status = error_no_memory(err);
    for (size_t i = 0; status == 0 && i < key.count; i++)
        own->partition_types[i] =
            (struct event_pair){own->columns[key.places[i]].name, own->columns[key.places[i]].type};
    buffer_free(&values);
    return status;
}

int hudi_read_outcome(struct hudi *hudi, struct slice outcome, struct table_load *loads, size_t count,
                      struct error *err)
{
    struct json json = json_of(outcome);
    struct json_value name = {0};
    const char *cause = NULL;
    size_t at = 0;
    if (json_enter(&json, JSON_OBJECT) && json_next_member(&json, &name) && json_is(&name, "error") &&
        read_text(&json, &hudi->base.arena, &cause, err) != 0)
        return -1;
    if (cause)
        return error_set(err, "58000", NULL, "Spark failed: %.*s", (int)strcspn(cause, "\n"), cause);
    if (json_is(&name, "partitions") && json_enter(&json, JSON_ARRAY))
        for (; at < count && json_next_element(&json); at++)
            if (read_partitions(&json, &hudi->base.arena, loads[at].own, err) != 0)
                return -1;
    return at == count && !json.problem ? 0 : error_set(err, "58000", NULL, "Spark's outcome is cut short");
}

void hudi_report_partitions(const struct table_load *load, struct event *event)
{
    const struct hudi_table *own = load->own;
    event->partition_keys = own->partition_types;
    event->partition_key_count = own->partition_key.count;
    event->partition_values = own->partition_values;
    event->partition_count = own->partition_count;
}

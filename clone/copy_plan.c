/* What a copy will do, and whether it may, before any row moves. */
#include "clone/copy.h"

#include "base/strings.h"

#include <inttypes.h>

int copy_list_loads(struct copy *copy, const struct clone_tables *tables, struct error *err)
{
    copy->loads = arena_array(&copy->target->arena, tables->count, sizeof *copy->loads);
    if (!copy->loads)
        return error_no_memory(err);
    for (copy->load_count = 0; copy->load_count < tables->count; copy->load_count++) {
        const struct clone_table *table = &tables->items[copy->load_count];
        const char *schema = copy->target->location.schema;
        copy->loads[copy->load_count] =
            (struct table_load){table, schema ? schema : table->schema, table->name};
    }
    return 0;
}

int copy_check(const struct copy *copy, bool resumes, struct error *err)
{
    if (!copy->source->methods->describe)
        return error_set(err, "22023", NULL, "%s:// cannot be a source", copy->source->location.scheme);
    if (resumes && !copy->target->methods->seal)
        return error_set(err, "0A000", "Name the tables that are left with --tables.",
                         "a job into %s:// cannot be resumed", copy->target->location.scheme);
    return 0;
}

/* As far as the URLs show. */
static bool replaces_itself(const struct copy *copy, const struct table_load *load)
{
    const struct location *from = &copy->source->location, *to = &copy->target->location;
    return copy->source->methods->kind == copy->target->methods->kind && !load->revision &&
           strings_match(from->host, to->host) && from->port == to->port &&
           strings_match(from->path, to->path) && !load->appends &&
           strings_match(load->table->schema, load->schema) && strings_match(load->table->name, load->name);
}

int copy_plan(struct copy *copy, struct error *err)
{
    copy->progress = arena_array(&copy->target->arena, copy->load_count, sizeof *copy->progress);
    if (!copy->progress)
        return error_no_memory(err);
    for (struct table_load *load = copy->loads; load < copy->loads + copy->load_count; load++) {
        if (!copy->allows_loss && table_check_lossless(load->table, copy->target->methods->route, err) != 0)
            return -1;
        if (copy->target->methods->plan(copy->target, load, err) != 0) {
            error_context(err, "table %s", table_label(load->table->schema, load->table->name).text);
            return -1;
        }
        if (replaces_itself(copy, load))
            return error_set(err, "42P07", NULL, "table \"%s\" would replace itself", load->name);
        for (const struct table_load *other = copy->loads; other < load; other++)
            if (strings_match(load->schema, other->schema) && strings_match(load->name, other->name))
                return error_set(err, "42P07", "Clone them in separate jobs.",
                                 "two tables would both become \"%s\"", load->name);
    }
    return 0;
}

void copy_print_plan(const struct copy *copy, FILE *out)
{
    for (const struct table_load *load = copy->loads; load < copy->loads + copy->load_count; load++) {
        fprintf(out, "-- %s, about %" PRIu64 " rows, to %s\n",
                table_label(load->table->schema, load->table->name).text, load->table->row_estimate,
                table_label(load->schema, load->name).text);
        if (load->definition)
            fprintf(out, "%s;\n", load->definition);
    }
}

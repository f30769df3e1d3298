/* clone/endpoints/csv/parts.h: what the files of this folder share. */
#pragma once

#include "base/csv.h"
#include "base/files.h"
#include "clone/endpoint.h"

extern const char csv_kind[];

struct csv_files {
    struct endpoint base;
    struct csv_dialect dialect; /* without a delimiter, the header shows it; without a quote, there is none */
    bool has_header, is_one_file;
    const char *suffix, *line_end;
    const struct table_load *first_load;
};

/* csv.c */
bool csv_has_suffix(const char *name);
int csv_files_locate(const struct csv_files *files, const char *schema, const char *name, const char *extra,
                     struct path *path, struct error *err);

/* read.c */
int csv_files_describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err);
int csv_files_read(struct endpoint *endpoint, size_t worker, const struct table_part *part,
                   struct row_sink *sink, struct error *err);

/* write.c */
int csv_files_plan(struct endpoint *endpoint, struct table_load *load, struct error *err);
int csv_files_stage(struct endpoint *endpoint, struct table_load *load, struct error *err);
struct row_writer *csv_files_write(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                   const struct table_part *part, struct error *err);
int csv_files_commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err);
void csv_files_abandon(struct endpoint *endpoint, struct table_load *load);

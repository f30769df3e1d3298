#include "clone/hudi/parts.h"

#include "base/log.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_OUTCOME_BYTES = 256 << 20 };

extern const char hudi_script[];

static void empty_folder(const char *path)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
}

/* It is named after the target, so a rerun clears what a killed job has left. */
static int claim_folder(struct hudi *hudi, struct error *err)
{
    const struct hudi_settings *settings = hudi->settings;
    char name[32];
    struct path relative;
    snprintf(name, sizeof name, "hudi-%016" PRIx64, XXH3_64bits(settings->path, strlen(settings->path)));
    if (path_join(&relative, settings->temp_folder, name, err) != 0)
        return -1;
    int lock = folder_lock(relative.text, err);
    if (lock < 0)
        return error_is(err, "55006")
                   ? error_set(err, "55006", NULL, "another job is writing to %s", settings->path)
                   : -1;
    if (fchmod(lock, 0700) != 0 || !realpath(relative.text, hudi->folder.text)) {
        file_describe_error("use", relative.text, err);
        close(lock);
        return -1;
    }
    hudi->lock = lock;
    empty_folder(hudi->folder.text);
    return 0;
}

/* The file's name is also that of its copy in a folder that other jobs share. */
static int stage(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    struct hudi *hudi = (struct hudi *)endpoint;
    struct hudi_table *own = load->own;
    char name[40];
    snprintf(name, sizeof name, "rows-%016" PRIx64 ".json", XXH3_64bits(own->path, strlen(own->path)));
    if (hudi->lock < 0 && claim_folder(hudi, err) != 0)
        return -1;
    return path_join(&own->rows_file, hudi->folder.text, name, err);
}

static int save(const struct path *path, const struct buffer *text, struct error *err)
{
    if (text->failed)
        return error_no_memory(err);
    FILE *file = fopen(path->text, "wbe");
    bool written = file && fwrite(text->data, text->size, 1, file) == 1;
    return file && fclose(file) == 0 && written ? 0 : file_error("write", path->text, err);
}

struct spark_files {
    struct path plan, script, log, outcome;
};

static int prepare(const struct hudi *hudi, const struct table_load *loads, size_t count,
                   struct spark_files *files, struct buffer *text, struct error *err)
{
    const char *folder = hudi->folder.text;
    if (path_join(&files->plan, folder, "plan.json", err) != 0 ||
        path_join(&files->script, folder, "load.scala", err) != 0 ||
        path_join(&files->log, folder, "spark.log", err) != 0 ||
        path_join(&files->outcome, folder, "outcome.json", err) != 0)
        return -1;
    buffer_printf(text, "%sEctypeLoad.run(spark, \"", hudi_script);
    hex_append(slice_of_string(files->plan.text), text);
    buffer_append_string(text, "\")\n");
    if (save(&files->script, text, err) != 0)
        return -1;
    hudi_write_plan(hudi, loads, count, files->outcome.text, text);
    return save(&files->plan, text, err);
}

/* spark-shell splits a script's path at spaces and quotes, so such a path is reached through our descriptor.
 */
static const char *plain_script_path(const struct hudi *hudi, const struct path *script, struct path *room)
{
    const char *at = script->text;
    while (*at && (isalnum((unsigned char)*at) || strchr("/._-", *at)))
        at++;
    snprintf(room->text, sizeof room->text, "/proc/%d/fd/%d%s", (int)getpid(), hudi->lock,
             strrchr(script->text, '/'));
    return *at ? room->text : script->text;
}

/* An outcome counts even if Spark was being stopped, since the tables have then been swapped. */
static int run(struct hudi *hudi, struct table_load *loads, size_t count, const struct spark_files *files,
               struct buffer *text, struct error *err)
{
    int exit_status = 0;
    struct path room;
    log_line(LOG_INFO, "starting Spark, whose log is %s", files->log.text);
    int status = spark_run(hudi->settings->command, plain_script_path(hudi, &files->script, &room),
                           files->log.text, hudi->stopping, &exit_status, err);
    struct error cause;
    buffer_clear(text);
    if (access(files->outcome.text, F_OK) != 0)
        error_describe(&cause, "58000", NULL, "\"sparkCustomCommand\" ended with status %d and no outcome",
                       exit_status);
    else if (file_read_whole(files->outcome.text, MAX_OUTCOME_BYTES, text, &cause) == 0 &&
             hudi_read_outcome(hudi, buffer_slice(text), loads, count, &cause) == 0)
        return 0;
    if (status == 0) {
        *err = cause;
        snprintf(err->hint, sizeof err->hint, "%sSee spark.log, below \"tempDirectory\".",
                 text->size == 0 ? "It must start spark-shell. " : "");
    }
    return -1;
}

static int commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err)
{
    struct hudi *hudi = (struct hudi *)endpoint;
    struct spark_files files;
    struct buffer text = {0};
    int status = prepare(hudi, loads, count, &files, &text, err) == 0
                     ? run(hudi, loads, count, &files, &text, err)
                     : -1;
    buffer_free(&text);
    if (status == 0 && !hudi->settings->keeps_files) {
        empty_folder(hudi->folder.text);
        rmdir(hudi->folder.text);
    }
    return status;
}

static void abandon(struct endpoint *endpoint, struct table_load *load)
{
    (void)endpoint;
    unlink(((struct hudi_table *)load->own)->rows_file.text);
}

static void release_folder(struct endpoint *endpoint)
{
    if (((struct hudi *)endpoint)->lock >= 0)
        close(((struct hudi *)endpoint)->lock);
}

struct endpoint *hudi_open(const struct location *location, const struct hudi_settings *settings,
                           const atomic_bool *stopping, struct error *err)
{
    static const struct endpoint_methods methods = {
        "Hudi",           release_folder,     .plan = hudi_plan,     .stage = stage, .write = hudi_write,
        .commit = commit, .abandon = abandon, .takes_one_part = true};
    struct hudi *hudi = (struct hudi *)endpoint_create(sizeof *hudi, &methods, location, err);
    if (!hudi)
        return NULL;
    struct tm utc;
    strftime(hudi->day, sizeof hudi->day, "%Y-%m-%d", gmtime_r(&(time_t){time(NULL)}, &utc));
    hudi->settings = settings;
    hudi->stopping = stopping;
    hudi->lock = -1;
    return &hudi->base;
}

/* Reads a job file. Every error names the key, and none repeats a value that may be a secret. */
#include "clone/job/keys.h"

#include "base/files.h"
#include "base/log.h"
#include "clone/redis.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_PORT = 65535, DEFAULT_EXPIRY_S = 86400, MAX_FILE_OPTIONS = 6, SOURCE_KINDS = 5 };

static const char *read_database(struct object *root, const char *key, bool needed, struct location *location)
{
    static const struct {
        const char *kind, *scheme;
    } kinds[] = {{"POSTGRESQL", "postgres"}, {"MYSQL", "mysql"}, {"MARIADB", "mysql"}, {"RPDSQL", "mysql"},
                 {"SQLSERVER", "sqlserver"}, {"KAFKA", "kafka"}, {"ECTYPE", "ectype"}, {"HUDI", "hudi"}};
    struct object config = take_container(root, key, JSON_OBJECT);
    bool is_source = strcmp(key, "sourceConfig") == 0;
    if (!config.present && needed)
        key_refuse(root, key, "is missing");
    const char *kind = config.present ? need_text(&config, "dataSourceEnum datasourceEnum") : "";
    size_t at = 0;
    while (at < COUNT_OF(kinds) && strcasecmp(kinds[at].kind, kind) != 0)
        at++;
    if (!needed)
        return at < COUNT_OF(kinds) ? kinds[at].kind : "CUSTOM";
    if (at == COUNT_OF(kinds) || (is_source && at >= SOURCE_KINDS)) {
        key_refuse(&config, "dataSourceEnum",
                   is_source ? "must be POSTGRESQL, MYSQL, RPDSQL or SQLSERVER"
                             : "must be POSTGRESQL, MYSQL, RPDSQL, SQLSERVER, KAFKA, ECTYPE or HUDI");
        return "";
    }
    bool is_hudi = strcmp(kinds[at].scheme, "hudi") == 0;
    *location = (struct location){kinds[at].scheme,
                                  is_hudi ? take_text(&config, "host", "") : need_text(&config, "host")};
    if (is_hudi && *location->host)
        log_line(LOG_WARNING,
                 "the job's key \"%s.host\" has no effect: Hudi tables are not registered in Hive", key);
    location->port = (unsigned)take_number(&config, "port", 1, MAX_PORT, 0);
    location->user = take_text(&config, "username", NULL);
    location->password = take_text(&config, "password", NULL);
    location->schema = take_text(&config, "schema", NULL);
    location->path =
        take_text(&config, "databaseName", take_text(&config, "catalog", is_hudi ? "default" : NULL));
    if (!location->path && strcmp(location->scheme, "ectype") != 0)
        key_refuse(&config, "databaseName", "is missing");
    size_t size = strlen(location->host) + sizeof ":65535";
    char *brokers = strcmp(location->scheme, "kafka") == 0 && location->port
                        ? parsing_allocate(root->parsing, size, 1)
                        : NULL;
    if (brokers) {
        snprintf(brokers, size, "%s:%u", location->host, location->port);
        location->host = brokers;
    }
    warn_of_unknown_keys(&config);
    return kinds[at].kind;
}

static void read_files(struct object *root, struct job *job)
{
    static const char *const characters[] = {"delimiter", "quote", "escape"};
    const char **options = parsing_allocate(root->parsing, MAX_FILE_OPTIONS, sizeof *options);
    if (!options)
        return;
    job->files =
        (struct location){"file", .path = take_text(root, "tempDirectory", "./TCM-Temp"), .options = options};
    const char *line_end = take_text(root, "lineSeparate", "\n");
    bool through_file = job->exports != job->loads;
    options[0] = "header=false";
    options[1] = "suffix=";
    options[2] = !strcmp(line_end, "\n") || !strcmp(line_end, "\\n")        ? "newline=lf"
                 : !strcmp(line_end, "\r\n") || !strcmp(line_end, "\\r\\n") ? "newline=crlf"
                 : !strcmp(line_end, "\r") || !strcmp(line_end, "\\r")      ? "newline=cr"
                                                                            : NULL;
    if (!options[2] && through_file)
        key_refuse(root, "lineSeparate", "must be \\n, \\r\\n or \\r");
    job->files.option_count = 3;
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        const char *text = text_from(root, characters[i], take_value(root, characters[i]));
        text = i == 0 && (!text || !*text) ? "|" : text;
        struct buffer option = {0};
        if (!text)
            continue;
        buffer_printf(&option, "%s=%s", characters[i], text);
        struct error cause;
        if (!(options[job->files.option_count++] = buffer_keep(&option, &job->arena, &cause)))
            key_refuse(root, characters[i], "is too long");
    }
    job->file_name = take_text(root, "csvFileName", NULL);
    if (job->file_name && through_file && (job->table_count > 1 || strchr(job->file_name, '/')))
        key_refuse(root, "csvFileName", "must be the name of a file, and is for a job of one table");
}

static void read_redis(struct object *root, struct job *job)
{
    job->sends_message = take_switch(root, "sendRedis", true);
    struct object redis = take_container(root, "redis", JSON_OBJECT);
    if (!redis.present || !job->sends_message)
        return;
    struct location location = {"redis", need_text(&redis, "host")};
    location.port = (unsigned)take_number(&redis, "port prot", 1, MAX_PORT, REDIS_PORT);
    location.password = take_text(&redis, "auth", NULL);
    location.path = need_text(&redis, "messageKey");
    job->expiry_s = take_number(&redis, "expireSecond expirSecound", 1, INT32_MAX, DEFAULT_EXPIRY_S);
    warn_of_unknown_keys(&redis);
    if (!root->parsing->failed)
        job->redis = location;
}

static int read_job(struct slice file, struct json_value whole, struct job *job, struct error *err)
{
    struct parsing parsing = {&job->arena, .err = err};
    struct object root = open_container(&(struct object){&parsing}, "", whole, JSON_OBJECT);
    read_redis(&root, job);
    job->creates_tables = take_switch(&root, "createTableInClone", true);
    job->creates_keys = take_switch(&root, "createPrimaryKeyInClone", true);
    job->saves_source_sql = take_switch(&root, "outSourceTableSQL", false);
    job->saves_target_sql = take_switch(&root, "outCloneTableSQL", false);
    job->exports = take_switch(&root, "executeExportScript", true);
    job->loads = take_switch(&root, "executeLoadScript", true);
    job->deletes_files = take_switch(&root, "deleteCache", false);
    job->debug = take_switch(&root, "debug", false);
    bool is_custom = take_switch(&root, "useCustomTables", false);
    job->source_kind = read_database(&root, "sourceConfig", job->exports || !is_custom, &job->source);
    job->target_kind = read_database(&root, "cloneConfig", job->loads || job->saves_target_sql, &job->target);
    job_read_tables(&root, is_custom, job);
    read_files(&root, job);
    job_read_hudi(&root, job);
    job_read_listeners(&root, file, job);
    warn_of_unknown_keys(&root);
    return parsing.failed ? -1 : 0;
}

static int read_file(const char *path, struct buffer *text, struct error *err)
{
    int status = file_read_whole(path, JOB_MAX_FILE_BYTES, text, err);
    if (status == 0 && text->size > 0 && memchr(text->data, 0, text->size))
        return error_set(err, "22021", "Save it in UTF-8.", "the job file is in UTF-16, or is not text");
    return status;
}

static int read_text(struct slice text, struct job *job, struct error *err)
{
    text = slice_without_bom(text);
    struct json json = json_of(text);
    struct json_value whole = json_read(&json);
    if (json_finish(&json, err) == 0)
        return whole.kind == JSON_OBJECT ? read_job(text, whole, job, err)
                                         : error_set(err, "22023", NULL, "a job is a JSON object");
    size_t line = 1;
    for (size_t i = 0; i < json.problem_offset && i < text.size; i++)
        line += text.data[i] == '\n';
    return job_blame_line(line, err);
}

int job_read(const char *path, struct job *job, struct error *err)
{
    struct buffer text = {0};
    *job = (struct job){.sends_message = true};
    int status = read_file(path, &text, err);
    if (status == 0)
        status = read_text(slice_of(buffer_string(&text), text.size), job, err);
    buffer_free(&text);
    return status;
}

/* Reads a job file. Every error names the key, and none repeats a value that may be a secret. */
#include "clone/job/job.h"

#include "base/json.h"
#include "base/log.h"
#include "clone/redis.h"
#include "ingest/log/files.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_PORT = 65535, DEFAULT_EXPIRY_S = 86400, MAX_FILE_OPTIONS = 6 };

struct member {
    struct json_value name, value;
    bool used;
};

/* The first fault stands, and reading goes on with defaults, so a caller checks once. */
struct parsing {
    struct job *job;
    bool failed;
    struct error *err;
};

struct object {
    struct parsing *parsing;
    char path[80]; /* with a dot after it, unless it is empty */
    struct member *members;
    size_t count;
    bool present;
};

static void refuse(const struct object *object, const char *key, const char *problem)
{
    if (!object->parsing->failed)
        error_describe(object->parsing->err, "22023", NULL, "\"%s%s\" %s", object->path, key, problem);
    object->parsing->failed = true;
}

static void *allocate(struct parsing *parsing, size_t count, size_t size)
{
    void *memory = arena_array(&parsing->job->arena, count, size);
    if (!memory && !parsing->failed)
        error_no_memory(parsing->err);
    parsing->failed = parsing->failed || !memory;
    return memory;
}

/* The members of an object, or the items of an array, which have no names. */
static struct object open_container(const struct object *parent, const char *key, struct json_value value,
                                    enum json_kind kind)
{
    struct object object = {parent->parsing, .present = value.kind == kind};
    snprintf(object.path, sizeof object.path, "%s%s%s", parent->path, key,
             *key && kind == JSON_OBJECT ? "." : "");
    if (!object.present && value.kind != JSON_NONE)
        refuse(parent, key, kind == JSON_OBJECT ? "must be an object" : "must be a list");
    for (int pass = 0; object.present && pass < 2; pass++) {
        struct json json = json_of(value.text);
        struct member member = {0};
        object.count = 0;
        json_enter(&json, kind);
        for (; kind == JSON_OBJECT ? json_next_member(&json, &member.name) : json_next_element(&json);
             object.count++) {
            member.value = json_read(&json);
            if (object.members)
                object.members[object.count] = member;
        }
        if (pass == 0 && !(object.members = allocate(object.parsing, object.count, sizeof member)))
            return (struct object){parent->parsing};
    }
    return object;
}

/* `keys` is a name, and perhaps a space and its other spelling. A null counts as absent. */
static struct json_value take(struct object *object, const char *keys)
{
    struct json_value found = {0};
    const char *space = strchr(keys, ' ');
    for (struct member *member = object->members; member && member < object->members + object->count;
         member++) {
        if (!slice_equal(member->name.text, slice_of(keys, strcspn(keys, " "))) &&
            !(space && json_is(&member->name, space + 1)))
            continue;
        member->used = true;
        if (found.kind != JSON_NONE && member->value.kind != JSON_NULL &&
            !slice_equal(found.text, member->value.text))
            refuse(object, keys, "is given twice");
        found = member->value.kind == JSON_NULL ? found : member->value;
    }
    return found;
}

static struct object take_container(struct object *object, const char *key, enum json_kind kind)
{
    return open_container(object, key, take(object, key), kind);
}

static void warn_of_unknown_keys(const struct object *object)
{
    for (size_t i = 0; i < object->count; i++)
        if (!object->members[i].used)
            log_line(LOG_WARNING, "the job's key \"%s%.*s\" is unknown, and has no effect", object->path,
                     (int)object->members[i].name.text.size, (const char *)object->members[i].name.text.data);
}

struct key_name {
    char text[40];
};

static struct key_name first_spelling(const char *keys)
{
    struct key_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(keys, " "), keys);
    return name;
}

static const char *text_from(const struct object *object, const char *key, struct json_value value)
{
    struct slice text = value.text;
    struct error cause;
    if (value.kind == JSON_NONE)
        return NULL;
    if ((value.kind != JSON_STRING && value.kind != JSON_NUMBER) ||
        (value.kind == JSON_STRING &&
         json_string(&value, &object->parsing->job->arena, &text, &cause) != 0) ||
        text_check(text, &cause) != 0) {
        refuse(object, first_spelling(key).text, "must be a string, in UTF-8");
        return NULL;
    }
    char *kept = allocate(object->parsing, text.size + 1, 1);
    return kept && text.size ? memcpy(kept, text.data, text.size) : kept;
}

static const char *take_text(struct object *object, const char *key, const char *initial)
{
    const char *text = text_from(object, key, take(object, key));
    return text && *text ? text : initial;
}

static const char *need_text(struct object *object, const char *key)
{
    const char *text = take_text(object, key, NULL);
    if (!text)
        refuse(object, first_spelling(key).text, "is missing");
    return text ? text : "";
}

static int64_t take_number(struct object *object, const char *key, int64_t low, int64_t high, int64_t initial)
{
    struct json_value value = take(object, key);
    struct json digits = json_of(value.text);
    int64_t number;
    if (value.kind == JSON_NONE || (value.kind == JSON_STRING && value.text.size == 0))
        return initial;
    value = json_read(&digits);
    if (json_integer(&value, &number) && digits.at == digits.end && number >= low && number <= high)
        return number;
    char problem[80];
    snprintf(problem, sizeof problem, "must be a whole number from %lld to %lld", (long long)low,
             (long long)high);
    refuse(object, first_spelling(key).text, problem);
    return initial;
}

static bool take_switch(struct object *object, const char *key, bool initial)
{
    struct json_value value = take(object, key);
    bool is_true = slice_equal(value.text, slice_of_string("true"));
    if (value.kind != JSON_NONE && !is_true && !slice_equal(value.text, slice_of_string("false")))
        refuse(object, key, "must be true or false");
    return value.kind == JSON_NONE ? initial : is_true;
}

static const char *item_key(size_t at, struct key_name *room)
{
    snprintf(room->text, sizeof room->text, "[%zu]", at);
    return room->text;
}

/* NULL if the key is absent. */
static const char **take_names(struct object *object, const char *key, size_t *count)
{
    struct object list = take_container(object, key, JSON_ARRAY);
    const char **names = list.present ? allocate(object->parsing, list.count, sizeof *names) : NULL;
    struct key_name room;
    *count = names ? list.count : 0;
    for (size_t i = 0; i < *count; i++)
        if (!(names[i] = text_from(&list, item_key(i, &room), list.members[i].value)) || !*names[i]) {
            refuse(&list, room.text, "must be a name");
            names[i] = "";
        }
    return names;
}

static const char *read_database(struct object *root, const char *key, bool needed, struct location *location)
{
    static const struct {
        const char *kind, *scheme;
    } kinds[] = {{"POSTGRESQL", "postgres"}, {"MYSQL", "mysql"}, {"MARIADB", "mysql"}, {"RPDSQL", "mysql"},
                 {"SQLSERVER", "sqlserver"}, {"KAFKA", "kafka"}, {"ECTYPE", "ectype"}};
    struct object config = take_container(root, key, JSON_OBJECT);
    bool is_source = location == &root->parsing->job->source;
    if (!config.present && needed)
        refuse(root, key, "is missing");
    const char *kind = config.present ? need_text(&config, "dataSourceEnum datasourceEnum") : "";
    size_t at = 0;
    while (at < COUNT_OF(kinds) && strcasecmp(kinds[at].kind, kind) != 0)
        at++;
    if (!needed)
        return at < COUNT_OF(kinds) ? kinds[at].kind : "CUSTOM";
    if (at == COUNT_OF(kinds) || (is_source && at >= COUNT_OF(kinds) - 2)) {
        refuse(&config, "dataSourceEnum",
               strcasecmp(kind, "HUDI") == 0 ? "is HUDI, which is not supported"
               : is_source                   ? "must be POSTGRESQL, MYSQL, RPDSQL or SQLSERVER"
                           : "must be POSTGRESQL, MYSQL, RPDSQL, SQLSERVER, KAFKA or ECTYPE");
        return "";
    }
    *location = (struct location){kinds[at].scheme, need_text(&config, "host")};
    location->port = (unsigned)take_number(&config, "port", 1, MAX_PORT, 0);
    location->user = take_text(&config, "username", NULL);
    location->password = take_text(&config, "password", NULL);
    location->schema = take_text(&config, "schema", NULL);
    location->path = take_text(&config, "databaseName", take_text(&config, "catalog", NULL));
    if (!location->path && strcmp(location->scheme, "ectype") != 0)
        refuse(&config, "databaseName", "is missing");
    size_t size = strlen(location->host) + sizeof ":65535";
    char *brokers =
        strcmp(location->scheme, "kafka") == 0 && location->port ? allocate(root->parsing, size, 1) : NULL;
    if (brokers) {
        snprintf(brokers, size, "%s:%u", location->host, location->port);
        location->host = brokers;
    }
    warn_of_unknown_keys(&config);
    return kinds[at].kind;
}

static void read_column(struct object *object, struct clone_column *column)
{
    static const struct {
        const char *name;
        const struct type *type;
    } types[] = {{"INT8", &type_int2},    {"INT16", &type_int2},         {"INT32", &type_int4},
                 {"INT64", &type_int8},   {"FLOAT32", &type_float4},     {"FLOAT64", &type_float8},
                 {"BOOLEAN", &type_bool}, {"STRING", &type_varchar},     {"TEXT", &type_text},
                 {"BYTES", &type_bytea},  {"DECIMAL", &type_numeric},    {"DATE", &type_date},
                 {"TIME", &type_time},    {"TIMESTAMP", &type_timestamp}};
    column->name = need_text(object, "columnName");
    column->not_null = !take_switch(object, "nullable", true);
    const char *name = need_text(object, "mappingDataType");
    int64_t length = take_number(object, "characterMaximumPosition", -1, UINT32_MAX, 0);
    int64_t precision = take_number(object, "numericPrecision", 0, 1000, 0),
            scale = take_number(object, "numericScale", 0, 1000, 0);
    int64_t fraction = take_number(object, "datetimePrecision", 0, 6, -1);
    const struct type *type = NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        type = strcasecmp(types[i].name, name) == 0 ? types[i].type : type;
    if (!type)
        refuse(object, "mappingDataType",
               "must be one of INT8, INT16, INT32, INT64, FLOAT32, FLOAT64, BOOLEAN, STRING, TEXT, BYTES, "
               "DECIMAL, DATE, TIME and TIMESTAMP");
    else if (type == &type_numeric)
        column_set_type(column, type, precision, scale, 2);
    else if (type == &type_varchar)
        column_set_type(column, type, length, 0, 1);
    else
        column_set_type(column, type, fraction, 0,
                        fraction >= 0 && (type == &type_time || type == &type_timestamp));
    warn_of_unknown_keys(object);
}

static void read_custom_table(struct object *object, struct clone_table *table)
{
    struct key_name room;
    table->name = need_text(object, "tableName");
    struct object columns = take_container(object, "columns", JSON_ARRAY);
    if (columns.count == 0)
        refuse(object, "columns", "is missing");
    table->columns = allocate(object->parsing, columns.count, sizeof *table->columns);
    for (; table->columns && table->column_count < columns.count; table->column_count++) {
        size_t at = table->column_count;
        struct object column =
            open_container(&columns, item_key(at, &room), columns.members[at].value, JSON_OBJECT);
        read_column(&column, &table->columns[at]);
        if (table_find_column(table, table->columns[at].name) >= 0)
            refuse(&column, "columnName", "is that of an earlier column");
    }
    const char **key = take_names(object, "primaryKeys", &table->key.column_count);
    table->key.columns = allocate(object->parsing, table->key.column_count, sizeof *table->key.columns);
    for (size_t i = 0; key && table->columns && table->key.columns && i < table->key.column_count; i++) {
        int column = table_find_column(table, key[i]);
        if (column < 0)
            refuse(object, "primaryKeys", "names a column that the table lacks");
        else
            table->columns[table->key.columns[i].column = (size_t)column].not_null = true;
    }
    warn_of_unknown_keys(object);
}

static void read_tables(struct object *root, bool is_custom, struct job *job)
{
    size_t target_count;
    struct key_name room;
    struct object customs = take_container(root, "customTables", JSON_ARRAY);
    job->source_names = take_names(root, "sourceTableNames", &job->table_count);
    job->target_names = take_names(root, "cloneTableNames", &target_count);
    if (is_custom) {
        if (job->table_count > 0 && job->table_count != customs.count)
            refuse(root, "sourceTableNames", "must be null, or as long as \"customTables\"");
        job->source_names = job->table_count > 0 ? job->source_names : NULL;
        job->table_count = customs.count;
        job->custom_tables = allocate(root->parsing, customs.count, sizeof *job->custom_tables);
    }
    for (size_t i = 0; job->custom_tables && i < customs.count; i++) {
        struct object table =
            open_container(&customs, item_key(i, &room), customs.members[i].value, JSON_OBJECT);
        read_custom_table(&table, &job->custom_tables[i]);
    }
    if (job->table_count == 0)
        refuse(root, is_custom ? "customTables" : "sourceTableNames", "is missing");
    if (target_count != job->table_count && (job->loads || target_count > 0))
        refuse(root, "cloneTableNames", "must have a name for each table of the source");
    for (size_t i = 0; job->target_names && job->loads && i < target_count; i++)
        for (size_t other = 0; other < i; other++)
            if (strcmp(job->target_names[i], job->target_names[other]) == 0)
                refuse(root, "cloneTableNames", "has a name twice");
}

static void read_files(struct object *root, struct job *job)
{
    static const char *const characters[] = {"delimiter", "quote", "escape"};
    const char **options = allocate(root->parsing, MAX_FILE_OPTIONS, sizeof *options);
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
        refuse(root, "lineSeparate", "must be \\n, \\r\\n or \\r");
    job->files.option_count = 3;
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        const char *text = text_from(root, characters[i], take(root, characters[i]));
        text = i == 0 && (!text || !*text) ? "|" : text;
        struct buffer option = {0};
        if (!text)
            continue;
        buffer_printf(&option, "%s=%s", characters[i], text);
        struct error cause;
        if (!(options[job->files.option_count++] = buffer_keep(&option, &job->arena, &cause)))
            refuse(root, characters[i], "is too long");
    }
    job->file_name = take_text(root, "csvFileName", NULL);
    if (job->file_name && through_file && (job->table_count > 1 || strchr(job->file_name, '/')))
        refuse(root, "csvFileName", "must be the name of a file, and is for a job of one table");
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

static int read_job(struct json_value whole, struct job *job, struct error *err)
{
    static const char *const hudi_keys[] = {"hdfsCloneDataPath", "primaryKey",        "partitionKey",
                                            "hoodieTableType",   "nonPartition",      "multiPartitionKeys",
                                            "csvSaveInHDFS",     "hdfsSourceDataDir", "sparkCustomCommand"};
    struct parsing parsing = {job, .err = err};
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
    read_tables(&root, is_custom, job);
    read_files(&root, job);
    for (size_t i = 0; i < COUNT_OF(hudi_keys); i++)
        take(&root, hudi_keys[i]);
    warn_of_unknown_keys(&root);
    return parsing.failed ? -1 : 0;
}

static int read_file(const char *path, struct buffer *text, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return file_error("open", path, err);
    uint8_t chunk[BUFSIZ];
    for (size_t size; text->size <= JOB_MAX_FILE_BYTES && (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        buffer_append(text, chunk, size);
    int status = ferror(file) ? file_error("read", path, err) : text->failed ? error_no_memory(err) : 0;
    fclose(file);
    if (status == 0 && text->size > JOB_MAX_FILE_BYTES)
        return error_set(err, "54000", NULL, "the job file is larger than %d bytes", JOB_MAX_FILE_BYTES);
    if (status == 0 && text->size > 0 && memchr(text->data, 0, text->size))
        return error_set(err, "22021", "Save it in UTF-8.", "the job file is in UTF-16, or is not text");
    return status;
}

static int read_text(struct slice text, struct job *job, struct error *err)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = slice_of(text.data + 3, text.size - 3);
    struct json json = json_of(text);
    struct json_value whole = json_read(&json);
    if (json_finish(&json, err) == 0)
        return whole.kind == JSON_OBJECT ? read_job(whole, job, err)
                                         : error_set(err, "22023", NULL, "a job is a JSON object");
    size_t line = 1;
    for (size_t i = 0; i < json.problem_offset && i < text.size; i++)
        line += text.data[i] == '\n';
    error_context(err, "line %zu of the job file", line);
    return -1;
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

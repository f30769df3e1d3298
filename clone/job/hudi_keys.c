/* Reads the keys that say how a job writes to Hudi. */
#include "clone/job/keys.h"

#include <strings.h>

/* Hadoop allows no colon in a name, and Hudi's reader would take a path with the others as a pattern. */
#define UNFIT_CHARACTERS "\\[]{}*?:"

/* Folders beside the table's are made and removed, and events repeat the path. */
static const char *take_folder(struct object *root, const char *key)
{
    const char *text = need_text(root, key), *scheme_end = strstr(text, "://");
    size_t size = strlen(text), host_size = scheme_end ? strcspn(scheme_end + 3, "/") : 0;
    while (size > 0 && text[size - 1] == '/')
        size--;
    const char *path = scheme_end                        ? scheme_end + 3 + host_size
                       : strncmp(text, "file:/", 6) == 0 ? text + 5
                                                         : text;
    const char *user_end = scheme_end ? memrchr(scheme_end + 3, '@', host_size) : NULL;
    if (user_end && memchr(scheme_end + 3, ':', (size_t)(user_end - scheme_end - 3)))
        key_refuse(root, key, "must not hold a password");
    if (*path != '/' || path >= text + size)
        key_refuse(root, key,
                   "must be a folder below the root, as hdfs://HOST:PORT/FOLDER or file:///FOLDER");
    if (strpbrk(path, UNFIT_CHARACTERS))
        key_refuse(root, key, "must not have any of " UNFIT_CHARACTERS);
    for (const char *at = path; (at = strstr(at, "/.")); at++)
        if (strspn(at + 1, ".") == strcspn(at + 1, "/"))
            key_refuse(root, key, "must not have . or .. in it");
    char *folder = parsing_allocate(root->parsing, size + 1, 1);
    if (folder)
        snprintf(folder, size + 1, "%s", text);
    return folder ? folder : "";
}

static void check_folder_names(const struct object *root, const struct job *job)
{
    for (size_t i = 0; job->target_names && !root->parsing->failed && i < job->table_count; i++) {
        const char *name = job->target_names[i];
        if (*name == '.' || strpbrk(name, "/" UNFIT_CHARACTERS) || strstr(name, ".ectype-"))
            key_refuse(root, "cloneTableNames",
                       "has a name that cannot be that of a folder in \"hdfsCloneDataPath\"");
    }
}

void job_read_hudi(struct object *root, struct job *job)
{
    static const char *const keys[] = {"hdfsCloneDataPath", "primaryKey",        "partitionKey",
                                       "hoodieTableType",   "nonPartition",      "multiPartitionKeys",
                                       "csvSaveInHDFS",     "hdfsSourceDataDir", "sparkCustomCommand"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        take_value(root, keys[i]); /* Other jobs may have them, to no effect. */
    if (!job->target.scheme || strcmp(job->target.scheme, "hudi") != 0)
        return;
    struct hudi_settings *hudi = job->hudi = parsing_allocate(root->parsing, 1, sizeof *hudi);
    if (!hudi)
        return;
    hudi->path = take_folder(root, "hdfsCloneDataPath");
    if ((hudi->path_holds_tables = job->table_count > 1))
        check_folder_names(root, job);
    const char *type = take_text(root, "hoodieTableType", "MERGE_ON_READ");
    hudi->type = strcasecmp(type, "COPY_ON_WRITE") == 0 ? "COPY_ON_WRITE" : "MERGE_ON_READ";
    if (strcasecmp(type, hudi->type) != 0)
        key_refuse(root, "hoodieTableType", "must be MERGE_ON_READ or COPY_ON_WRITE");
    hudi->record_key = take_text(root, "primaryKey", NULL);
    if (!take_switch(root, "nonPartition", false))
        hudi->partition_key = take_text(root, "partitionKey", HUDI_DAY_COLUMN);
    hudi->has_many_partition_keys = take_switch(root, "multiPartitionKeys", false);
    hudi->command = job->loads ? need_text(root, "sparkCustomCommand") : NULL;
    hudi->temp_folder = job->files.path;
    if (take_switch(root, "csvSaveInHDFS", false))
        hudi->upload_folder = take_folder(root, "hdfsSourceDataDir");
    hudi->keeps_files = !job->deletes_files;
}

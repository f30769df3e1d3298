#include "ingest/discovery/topics.h"

#include "base/files.h"
#include "ingest/log/kafka_client.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

enum { LIST_TIMEOUT_MS = 1000 };

struct topic_lister {
    struct kafka_client *kafka; /* NULL for the embedded log */
    struct path folder;
};

struct topic_lister *topic_lister_open(const struct ingest_options *options, int wake_fd, struct error *err)
{
    struct topic_lister *lister = calloc(1, sizeof *lister);
    if (!lister) {
        error_no_memory(err);
        return NULL;
    }
    if (options->kafka_brokers)
        lister->kafka = kafka_client_create(options->kafka_brokers, options->kafka_options,
                                            options->kafka_option_count, wake_fd, err);
    if (options->kafka_brokers ? lister->kafka != NULL
                               : path_join(&lister->folder, options->data_folder, "topics", err) == 0)
        return lister;
    free(lister);
    return NULL;
}

void topic_lister_close(struct topic_lister *lister)
{
    if (lister && lister->kafka)
        kafka_client_destroy(lister->kafka);
    free(lister);
}

static void add_name(struct buffer *names, const char *name)
{
    struct error ignored;
    if (topic_name_check(name, &ignored) == 0)
        buffer_append(names, name, strlen(name) + 1);
}

static bool list_kafka(struct kafka_client *kafka, struct buffer *names)
{
    const struct rd_kafka_metadata *metadata;
    if (rd_kafka_metadata(kafka_client_handle(kafka), 1, NULL, &metadata, LIST_TIMEOUT_MS))
        return false;
    for (int i = 0; i < metadata->topic_cnt; i++)
        add_name(names, metadata->topics[i].topic);
    rd_kafka_metadata_destroy(metadata);
    return !names->failed;
}

bool topic_lister_list(struct topic_lister *lister, struct buffer *names)
{
    if (lister->kafka)
        return list_kafka(lister->kafka, names);
    DIR *listing = opendir(lister->folder.text);
    if (!listing)
        return errno == ENOENT;
    for (const struct dirent *entry; (entry = readdir(listing));)
        add_name(names, entry->d_name);
    closedir(listing);
    return !names->failed;
}

bool topic_split(const char *prefix, const char *topic, struct slice *schema, struct slice *table)
{
    size_t prefix_size = strlen(prefix), part_count = 0;
    if (strncmp(topic, prefix, prefix_size) != 0)
        return false;
    *table = slice_of("", 0);
    for (const char *at = topic + prefix_size; *at == '.'; at += 1 + table->size, part_count++) {
        *schema = *table;
        *table = slice_of(at + 1, strcspn(at + 1, "."));
        if (table->size == 0)
            return false;
    }
    return part_count == 2 || part_count == 3;
}

struct slice topic_restore_name(struct slice part, struct slice original)
{
    struct error ignored;
    size_t matched = 0;
    for (size_t i = 0; i < original.size; i++) {
        if ((original.data[i] & 0xc0) == 0x80)
            continue;
        if (matched == part.size || (part.data[matched] != original.data[i] && part.data[matched] != '_'))
            return part;
        matched++;
    }
    return matched == part.size && text_check(original, &ignored) == 0 ? original : part;
}

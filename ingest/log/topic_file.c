#include "ingest/log/topic_file.h"

#include "ingest/log/event_log.h"
#include "storage/change.h"

#include <sys/file.h>

enum { BATCH_BYTES = 1 << 20 };

int topic_file_locate(const char *data_folder, const char *topic, struct path *folder, struct path *file,
                      struct error *err)
{
    struct path topics;
    if (topic_name_check(topic, err) != 0 || path_join(&topics, data_folder, "topics", err) != 0 ||
        path_join(folder, topics.text, topic, err) != 0 || folder_make(folder->text, err) != 0)
        return -1;
    return path_join(file, folder->text, "00000000000000000000.log", err);
}

void topic_file_take(struct reader *batch, struct slice *key, struct slice *value)
{
    *key = reader_bytes(batch, reader_varint(batch));
    *value = reader_bytes(batch, reader_varint(batch));
}

int topic_appender_open(struct topic_appender *appender, const char *data_folder, const char *topic,
                        struct error *err)
{
    struct path folder, file;
    *appender = (struct topic_appender){0};
    if (topic_file_locate(data_folder, topic, &folder, &file, err) != 0)
        return -1;
    return frames_open(&appender->file, file.text, FRAMES_EVENTS, FRAMES_APPEND, err);
}

void topic_appender_close(struct topic_appender *appender)
{
    frames_close(&appender->file);
    buffer_free(&appender->batch);
}

int topic_appender_add(struct topic_appender *appender, struct slice key, struct slice value,
                       struct error *err)
{
    if (key.size + value.size > MESSAGE_MAX_BYTES)
        return error_set(err, "54000", NULL, "event is larger than %d bytes", MESSAGE_MAX_BYTES);
    struct buffer *batch = &appender->batch;
    buffer_append_varint(batch, key.size);
    buffer_append(batch, key.data, key.size);
    buffer_append_varint(batch, value.size);
    buffer_append(batch, value.data, value.size);
    appender->batch_count++;
    return batch->size >= BATCH_BYTES || batch->failed ? topic_appender_flush(appender, err) : 0;
}

/* Others may have appended, or crashed while appending, since this process last held the lock. */
static int append_at_end(struct frame_file *file, struct slice batch, struct error *err)
{
    struct slice passed;
    int status;
    while ((status = frames_next(file, &passed, err)) > 0)
        continue;
    if (status < 0 || frames_cut_tail(file, err) != 0)
        return -1;
    /* A node may read the frame at once, so it stays even if it cannot be synced. */
    return frames_append(file, batch, err) == 0 ? frames_sync(file, err) : -1;
}

int topic_appender_flush(struct topic_appender *appender, struct error *err)
{
    if (appender->batch.failed)
        return error_no_memory(err);
    if (appender->batch_count == 0)
        return 0;
    if (flock(appender->file.fd, LOCK_EX) != 0)
        return file_error("lock", appender->file.path, err);
    int status = append_at_end(&appender->file, buffer_slice(&appender->batch), err);
    flock(appender->file.fd, LOCK_UN);
    if (status == 0)
        appender->written_count += appender->batch_count;
    appender->batch_count = 0;
    buffer_clear(&appender->batch);
    return status;
}

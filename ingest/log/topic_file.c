#include "ingest/log/topic_file.h"

#include "base/topic_name.h"
#include "ingest/log/event_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { BATCH_BYTES = 1 << 20 };

int topic_file_locate(const char *data_folder, const char *topic, struct path *folder, struct error *err)
{
    struct path topics;
    if (topic_name_check(topic, err) != 0 || path_join(&topics, data_folder, "topics", err) != 0 ||
        path_join(folder, topics.text, topic, err) != 0)
        return -1;
    return folder_make(folder->text, err);
}

int topic_file_survey(const char *folder, int64_t offset, struct segment_survey *survey, struct error *err)
{
    struct buffer numbers = {0};
    int status = folder_list_numbered(folder, ".log", &numbers, err);
    const int64_t *segments = (const int64_t *)numbers.data;
    *survey = (struct segment_survey){NO_SEGMENT, NO_SEGMENT, NO_SEGMENT};
    for (size_t i = 0; status == 0 && i < numbers.size / sizeof *segments; i++) {
        survey->first = segments[0];
        survey->last = segments[i];
        if (segments[i] <= offset)
            survey->holding = segments[i];
    }
    buffer_free(&numbers);
    return status;
}

int topic_file_open(struct frame_file *file, const char *folder, int64_t segment, enum frames_mode mode,
                    struct error *err)
{
    struct path path;
    frames_close(file);
    if (path_join_numbered(&path, folder, segment, ".log", err) != 0)
        return -1;
    return frames_open(file, path.text, FRAMES_EVENTS, mode, err);
}

int topic_file_sync(const char *data_folder, const char *topic, struct error *err)
{
    struct path folder;
    struct segment_survey survey;
    struct frame_file file = {0};
    if (topic_file_locate(data_folder, topic, &folder, err) != 0 ||
        topic_file_survey(folder.text, 0, &survey, err) != 0)
        return -1;
    if (survey.last == NO_SEGMENT)
        return 0;
    int status = topic_file_open(&file, folder.text, survey.last, FRAMES_READ, err);
    if (status == 0)
        status = frames_sync(&file, err);
    frames_close(&file);
    return status;
}

int topic_file_trim(const char *data_folder, const char *topic, int64_t offset, struct error *err)
{
    struct path folder, path;
    struct buffer numbers = {0};
    int status = topic_file_locate(data_folder, topic, &folder, err);
    if (status == 0)
        status = folder_list_numbered(folder.text, ".log", &numbers, err);
    const int64_t *segments = (const int64_t *)numbers.data;
    for (size_t i = 1; status == 0 && i < numbers.size / sizeof *segments && segments[i] <= offset; i++) {
        status = path_join_numbered(&path, folder.text, segments[i - 1], ".log", err);
        if (status == 0 && unlink(path.text) != 0)
            status = file_error("remove", path.text, err);
    }
    buffer_free(&numbers);
    return status;
}

void topic_file_take(struct reader *batch, struct slice *key, struct slice *value)
{
    *key = reader_bytes(batch, reader_varint(batch));
    *value = reader_bytes(batch, reader_varint(batch));
}

int topic_appender_open(struct topic_appender *appender, const char *data_folder, const char *topic,
                        struct error *err)
{
    *appender = (struct topic_appender){.lock_fd = -1};
    if (topic_file_locate(data_folder, topic, &appender->folder, err) != 0)
        return -1;
    appender->lock_fd = open(appender->folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return appender->lock_fd < 0 ? file_error("open", appender->folder.text, err) : 0;
}

void topic_appender_close(struct topic_appender *appender)
{
    if (appender->folder.text[0] && appender->lock_fd >= 0)
        close(appender->lock_fd);
    appender->lock_fd = -1;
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

static int pass_to_end(struct topic_appender *appender, struct error *err)
{
    struct slice frame, key, value;
    int status;
    while ((status = frames_next(&appender->file, &frame, err)) > 0)
        for (struct reader batch = reader_of(frame); batch.rest.size > 0; appender->next_offset++)
            topic_file_take(&batch, &key, &value);
    return status < 0 ? -1 : frames_cut_tail(&appender->file, err);
}

/* Goes to the last segment, or starts one if this process has just read that to its end. */
static int change_segment(struct topic_appender *appender, struct error *err)
{
    struct segment_survey survey;
    if (topic_file_survey(appender->folder.text, 0, &survey, err) != 0 ||
        (appender->file.path && frames_sync(&appender->file, err) != 0))
        return -1;
    if (survey.last > appender->next_offset || (!appender->file.path && survey.last != NO_SEGMENT))
        appender->next_offset = survey.last;
    return topic_file_open(&appender->file, appender->folder.text, appender->next_offset, FRAMES_APPEND, err);
}

/* Others may have appended, or crashed while appending, since this process last held the lock. */
static int append_at_end(struct topic_appender *appender, struct error *err)
{
    if (appender->file.path && pass_to_end(appender, err) != 0)
        return -1;
    while (!appender->file.path || appender->file.position >= SEGMENT_BYTES)
        if (change_segment(appender, err) != 0 || pass_to_end(appender, err) != 0)
            return -1;
    /* A node may read the frame at once, so it stays even if it cannot be synced. */
    if (frames_append(&appender->file, buffer_slice(&appender->batch), err) != 0)
        return -1;
    appender->next_offset += (int64_t)appender->batch_count;
    return frames_sync(&appender->file, err);
}

int topic_appender_flush(struct topic_appender *appender, struct error *err)
{
    if (appender->batch.failed)
        return error_no_memory(err);
    if (appender->batch_count == 0)
        return 0;
    if (flock(appender->lock_fd, LOCK_EX) != 0)
        return file_error("lock", appender->folder.text, err);
    int status = append_at_end(appender, err);
    flock(appender->lock_fd, LOCK_UN);
    if (status == 0)
        appender->written_count += appender->batch_count;
    appender->batch_count = 0;
    buffer_clear(&appender->batch);
    return status;
}

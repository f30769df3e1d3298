#include "types/zone_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/reader.h"
#include "types/calendar.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"

enum { MAX_FILE_BYTES = 1 << 16, TIME_TYPE_BYTES = 6, MAX_OFFSET_SECONDS = 26 * 3600 };

/* One block of a file: there is one with 32-bit times, and from version 2 on another with 64-bit times. */
struct block {
    bool has_leap_seconds;
    struct slice times, type_indexes, types, labels;
};

static bool read_block(struct reader *reader, size_t time_bytes, struct block *block)
{
    bool known = slice_equal(reader_bytes(reader, 4), slice_of_string("TZif")) && reader_byte(reader) >= '2';
    reader_bytes(reader, 15);
    size_t universal_flags = reader_be32(reader), standard_flags = reader_be32(reader);
    size_t leaps = reader_be32(reader), times = reader_be32(reader), types = reader_be32(reader);
    size_t abbreviation_bytes = reader_be32(reader);
    block->has_leap_seconds = leaps > 0;
    block->times = reader_bytes(reader, times * time_bytes);
    block->type_indexes = reader_bytes(reader, times);
    block->types = reader_bytes(reader, types * TIME_TYPE_BYTES);
    block->labels = reader_bytes(reader, abbreviation_bytes);
    reader_bytes(reader, leaps * (time_bytes + 4) + standard_flags + universal_flags);
    return known && !reader->failed;
}

static bool read_offset(const struct block *block, size_t type, int32_t *offset, char label[ZONE_LABEL_BYTES])
{
    if (type >= block->types.size / TIME_TYPE_BYTES)
        return false;
    *offset = (int32_t)load_be32(block->types.data + type * TIME_TYPE_BYTES);
    size_t start = block->types.data[(type + 1) * TIME_TYPE_BYTES - 1];
    for (size_t i = 0; i + 1 < ZONE_LABEL_BYTES && start + i < block->labels.size; i++)
        label[i] = (char)block->labels.data[start + i];
    return *offset >= -MAX_OFFSET_SECONDS && *offset <= MAX_OFFSET_SECONDS;
}

static bool read_transitions(const struct block *block, struct time_zone *zone)
{
    for (size_t i = 0; i < zone->transition_count; i++) {
        struct zone_transition *transition = &zone->transitions[i];
        if (__builtin_add_overflow((int64_t)load_be64(block->times.data + 8 * i),
                                   (int64_t)UNIX_EPOCH_DAY * SECONDS_PER_DAY, &transition->instant) ||
            !read_offset(block, block->type_indexes.data[i], &transition->offset, transition->label) ||
            (i > 0 && transition->instant <= transition[-1].instant))
            return false;
    }
    return read_offset(block, 0, &zone->first_offset, zone->first_label);
}

/* A rule between two newlines. If it is empty, the last offset holds for ever. */
static bool read_footer(struct slice footer, struct time_zone *zone)
{
    char text[ZONE_NAME_MAX_BYTES + 1] = "";
    if (footer.size < 2 || footer.size > sizeof text || footer.data[0] != '\n' ||
        footer.data[footer.size - 1] != '\n')
        return false;
    memcpy(text, footer.data + 1, footer.size - 2);
    if (text[0])
        return zone_rule_parse(text, &zone->rule);
    int32_t last =
        zone->transition_count ? zone->transitions[zone->transition_count - 1].offset : zone->first_offset;
    zone->rule = (struct zone_rule){.standard_offset = last, .summer_offset = last};
    return true;
}

int zone_file_decode(struct slice contents, struct time_zone **zone)
{
    *zone = NULL;
    struct reader reader = reader_of(contents);
    struct block block;
    if (!read_block(&reader, 4, &block) || !read_block(&reader, 8, &block))
        return 0;
    struct time_zone *made = calloc(1, sizeof *made + block.type_indexes.size * sizeof made->transitions[0]);
    if (!made)
        return ENOMEM;
    made->transition_count = block.type_indexes.size;
    made->has_leap_seconds = block.has_leap_seconds;
    if (read_transitions(&block, made) && read_footer(reader.rest, made))
        *zone = made;
    else
        free(made);
    return 0;
}

/* Appends the folder's entry that matches `wanted` in any case. Only listed entries that do not start with a
 * dot ever enter the path, so no name leads out of the zone folder. */
static int append_entry(char *path, const char *wanted, size_t length)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    const struct dirent *entry;
    while ((entry = readdir(folder)))
        if (entry->d_name[0] != '.' && strlen(entry->d_name) == length &&
            strncasecmp(entry->d_name, wanted, length) == 0)
            break;
    int status = entry ? 0 : ENOENT;
    if (entry)
        snprintf(path + strlen(path), length + 2, "/%s", entry->d_name);
    closedir(folder);
    return status;
}

static int find_path(char *path, const char *name)
{
    for (;;) {
        size_t length = strcspn(name, "/");
        int status = append_entry(path, name, length);
        if (status != 0 || !name[length])
            return status;
        name += length + 1;
    }
}

static int read_file(const char *path, struct time_zone **zone)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    uint8_t *contents = malloc(MAX_FILE_BYTES);
    ssize_t size = contents ? read(file, contents, MAX_FILE_BYTES) : -1;
    int status = size < 0 ? errno : zone_file_decode(slice_of(contents, (size_t)size), zone);
    free(contents);
    close(file);
    return status;
}

int zone_file_load(const char *name, struct time_zone **zone)
{
    *zone = NULL;
    if (strlen(name) > ZONE_NAME_MAX_BYTES)
        return 0;
    char path[sizeof ZONE_FOLDER + ZONE_NAME_MAX_BYTES + 1] = ZONE_FOLDER;
    int status = find_path(path, name);
    if (status == 0)
        status = read_file(path, zone);
    if (*zone)
        snprintf((*zone)->name, sizeof(*zone)->name, "%s", path + sizeof ZONE_FOLDER);
    return status == ENOENT || status == ENOTDIR || status == EISDIR ? 0 : status;
}

#include "record/time/zone.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "record/reading.h"
#include "record/time/zone_table.h"

#define LOCAL_ZONE_FILE "/etc/localtime"
#define MOST_FILE_SIZE (64 * KIB)

struct zone {
    const struct zone *next;
    struct slice name; /* with a NUL after it */
    struct zone_table table;
};

/* Needs no file, so that a machine without tzdata still has it. */
static const struct zone utc = {.name = {"UTC", 3}};

/* Every zone found so far. The list only grows at its head, so readers need no lock. */
static const struct zone *_Atomic known = &utc;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static const struct zone *local_zone;

static const char *zone_folder(void)
{
    const char *folder = getenv("TZDIR");
    return folder && folder[0] ? folder : "/usr/share/zoneinfo";
}

/* Appends "/" and `name` to `path`, in the letter case that the folder has it in. */
static void append_entry(struct buffer *path, struct slice name)
{
    DIR *folder = opendir(buffer_text(path));
    buffer_append_byte(path, '/');
    buffer_append(path, name);
    if (!folder)
        return;
    if (access(buffer_text(path), F_OK) != 0) {
        for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
            if (slice_is_keyword(name, entry->d_name))
                memcpy(path->data + path->length - name.length, entry->d_name, name.length);
        }
    }
    closedir(folder);
}

/* Fails for a name that could lead out of the zone folder. */
static bool find_path(struct slice name, struct buffer *path)
{
    if (name.length == 0 || memchr(name.data, '\0', name.length))
        return false;
    if (slice_starts_with(name, SLICE(":/"))) {
        buffer_append(path, slice_after(name, 1));
        return !strstr(buffer_text(path), "/../");
    }
    buffer_append(path, slice_from_text(zone_folder()));
    do {
        const char *slash = memchr(name.data, '/', name.length);
        struct slice entry = slash ? slice_between(name.data, slash) : name;
        if (entry.length == 0 || entry.data[0] == '.')
            return false;
        append_entry(path, entry);
        name = slice_after(name, entry.length);
    } while (reading_take(&name, '/'));
    return true;
}

static bool read_table(const char *path, struct zone_table *table, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_from_errno(error, "cannot open time zone %s", path);
    struct buffer file = {0};
    bool done = files_read_at(fd, &file, MOST_FILE_SIZE, 0);
    if (!done)
        error_from_errno(error, "cannot read time zone %s", path);
    else if (!zone_table_parse(buffer_slice(&file), table))
        done = error_set(error, "%s is not a valid time zone file", path);
    buffer_free(&file);
    close(fd);
    return done;
}

static bool load_file(struct slice name, struct zone_table *table, struct error *error)
{
    struct buffer path = {0};
    bool named = find_path(name, &path);
    bool done = named && read_table(buffer_text(&path), table, error);
    buffer_free(&path);
    if (done)
        return true;
    if (!named || error->code == ENOENT || error->code == ENOTDIR || error->code == EISDIR)
        error_set(error, "unknown time zone \"%.*s\"", SLICE_PRINTF(name));
    return error_add_fix(error,
                         "use an offset like +02:00, or a name like Europe/Berlin from %s (package "
                         "tzdata)",
                         zone_folder());
}

static bool load(struct slice name, struct zone_table *table, struct error *error)
{
    struct slice rest = name;
    int32_t offset = 0;
    if (slice_is_keyword(name, "UTC") ||
        (reading_take_offset(&rest, &offset) && rest.length == 0)) {
        table->rule = (struct zone_rule){.standard = offset, .daylight = offset};
        return true;
    }
    if (load_file(name, table, error))
        return true;
    if (!zone_rule_parse(name, &table->rule))
        return false;
    if (table->rule.daylight != table->rule.standard)
        return true;
    /* People mean east by "UTC+2", and POSIX means west. */
    return error_set(error,
                     "time zone \"%.*s\" could be east or west of UTC; write the offset alone, "
                     "like +02:00 for east or -02:00 for west",
                     SLICE_PRINTF(name));
}

static const struct zone *find_known(struct slice name)
{
    const struct zone *zone = atomic_load(&known);
    while (zone && !slice_equals(zone->name, name))
        zone = zone->next;
    return zone;
}

static const struct zone *add_known(struct slice name, struct zone_table table)
{
    struct zone *zone = memory_zeroed(sizeof *zone);
    *zone = (struct zone){atomic_load(&known), {slice_to_text(name), name.length}, table};
    atomic_store(&known, zone);
    return zone;
}

const struct zone *zone_find(struct slice name, struct error *error)
{
    const struct zone *zone = find_known(name);
    if (zone)
        return zone;
    pthread_mutex_lock(&loading);
    struct zone_table table = {0};
    zone = find_known(name);
    if (!zone && load(name, &table, error))
        zone = add_known(name, table);
    pthread_mutex_unlock(&loading);
    return zone;
}

const struct zone *zone_of_place(struct slice name)
{
    struct slice rest = name;
    struct slice area = reading_take_letters(&rest);
    if (area.length < 2 || area.data[0] > 'Z' || (area.length > 2 && area.data[1] <= 'Z') ||
        !reading_take(&rest, '/'))
        return NULL;
    while (reading_take_letters(&rest).length &&
           (reading_take(&rest, '_') || reading_take(&rest, '-') || reading_take(&rest, '/'))) {
    }
    const struct zone *zone = rest.length ? NULL : find_known(name);
    if (zone || rest.length)
        return zone;
    char *path = memory_printf("%s/%.*s", zone_folder(), SLICE_PRINTF(name));
    bool exists = access(path, F_OK) == 0;
    free(path);
    struct error ignored;
    return exists ? zone_find(name, &ignored) : NULL;
}

/* Links are followed now, since one like /etc/localtime may lead elsewhere on a later run. */
static char *name_of_file(const char *path)
{
    char *file = realpath(path, NULL);
    if (!file)
        return memory_printf(":%s", path);
    char *folder = realpath(zone_folder(), NULL);
    size_t length = folder ? strlen(folder) : 0;
    bool inside = folder && strncmp(file, folder, length) == 0 && file[length] == '/';
    char *name = inside ? memory_strdup(file + length + 1) : memory_printf(":%s", file);
    free(folder);
    free(file);
    return name;
}

static char *name_of_offset(int32_t offset)
{
    char sign = offset < 0 ? '-' : '+';
    int size = abs(offset);
    if (size % 60)
        return memory_printf("%c%02d:%02d:%02d", sign, size / 3600, size / 60 % 60, size % 60);
    return memory_printf("%c%02d:%02d", sign, size / 3600, size / 60 % 60);
}

/* What zone_find calls the zone that a value of $TZ means. */
static char *name_of_setting(const char *setting)
{
    if (setting[0] == ':')
        setting++;
    if (setting[0] == '/')
        return name_of_file(setting);
    struct zone_rule rule;
    if (zone_rule_parse(slice_from_text(setting), &rule) && rule.daylight == rule.standard)
        return name_of_offset(rule.standard);
    return memory_strdup(setting[0] ? setting : "UTC");
}

static void find_local(void)
{
    const char *setting = getenv("TZ");
    if (!setting)
        setting = access(LOCAL_ZONE_FILE, F_OK) == 0 ? LOCAL_ZONE_FILE : "UTC";
    char *name = name_of_setting(setting);
    struct error error;
    local_zone = zone_find(slice_from_text(name), &error);
    if (!local_zone) {
        diag(DIAG_WARNING, "using UTC as the server's time zone: %s", error.text);
        local_zone = &utc;
    }
    free(name);
}

const struct zone *zone_local(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_local);
    return local_zone;
}

const char *zone_name(const struct zone *zone)
{
    return zone->name.data;
}

int32_t zone_offset_at(const struct zone *zone, int64_t time)
{
    return zone_table_offset_at(&zone->table, time);
}

int64_t zone_local_to_time(const struct zone *zone, int64_t local, int64_t near)
{
    /* The answer is within a day of `local`, and no zone changes twice in two days. */
    int32_t before = zone_offset_at(zone, local - DAY);
    int32_t after = zone_offset_at(zone, local + DAY);
    int64_t by_before = local - before * SECOND;
    int64_t by_after = local - after * SECOND;
    if (before == after || zone_offset_at(zone, by_after) != after)
        return by_before;
    if (zone_offset_at(zone, by_before) != before)
        return by_after;
    return llabs(by_after - near) < llabs(by_before - near) ? by_after : by_before;
}

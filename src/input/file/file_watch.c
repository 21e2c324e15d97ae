#include "input/file/file_watch.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/files.h"

enum { MOST_READS = 64 };

int file_watch_add_folder(struct file_watch *watch, const char *path)
{
    if (watch->fd < 0)
        watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int folder = inotify_add_watch(watch->fd, path,
                                   IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB |
                                       IN_MOVE_SELF | IN_ONLYDIR);
    if (folder >= 0)
        buffer_append_bytes(&watch->folders, &folder, sizeof folder);
    return folder;
}

static int compare_numbers(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

void file_watch_remove_file(struct file_watch *watch, struct followed_file *file)
{
    if (!file->watch_key)
        return;
    name_table_remove(&watch->files, &file->watch);
    free(file->watch_key);
    file->watch_key = NULL;
}

void file_watch_renew(struct file_watch *watch)
{
    size_t count = watch->folders.length / sizeof(int);
    if (count)
        qsort(watch->folders.data, count, sizeof(int), compare_numbers);
    const int *earlier = (const void *)watch->earlier.data;
    for (size_t i = 0; i < watch->earlier.length / sizeof(int); i++) {
        if (!count ||
            !bsearch(&earlier[i], watch->folders.data, count, sizeof(int), compare_numbers))
            inotify_rm_watch(watch->fd, earlier[i]);
    }
    buffer_free(&watch->earlier);
    watch->earlier = watch->folders;
    watch->folders = (struct buffer){0};
}

void file_watch_add_file(struct file_watch *watch, int folder, struct followed_file *file)
{
    char *key = memory_printf("%d/%s", folder, basename(file->path));
    if (name_table_find(&watch->files, slice_from_text(key))) {
        free(key);
        return;
    }
    file->watch_key = key;
    file->watch.name = slice_from_text(key);
    name_table_add(&watch->files, &file->watch);
}

static void note_event(struct followed_file *file, uint32_t mask)
{
    if (mask == IN_MODIFY)
        followed_file_wake(file);
    else if (mask & (IN_DELETE | IN_MOVED_FROM))
        file->fate = NAME_VACATED;
    else if (mask == IN_MOVED_TO && file->fate == NAME_UNKNOWN)
        file->fate = NAME_TAKEN_OVER;
}

bool file_watch_read(struct file_watch *watch)
{
    bool needs_scan = false;
    _Alignas(struct inotify_event) char events[16 * KIB];
    ssize_t length;
    for (int i = 0; i < MOST_READS && (length = read(watch->fd, events, sizeof events)) > 0; i++) {
        const struct inotify_event *event;
        for (char *at = events; at < events + length; at += sizeof *event + event->len) {
            event = (const void *)at;
            needs_scan |= event->mask != IN_MODIFY || event->len == 0;
            if (event->len == 0)
                continue;
            char key[NAME_MAX + sizeof "2147483647/"];
            snprintf(key, sizeof key, "%d/%s", event->wd, event->name);
            struct name_entry *entry = name_table_find(&watch->files, slice_from_text(key));
            if (entry)
                note_event(CONTAINER_OF(entry, struct followed_file, watch), event->mask);
        }
    }
    return needs_scan;
}

void file_watch_close(struct file_watch *watch)
{
    files_close_quietly(watch->fd);
    name_table_free(&watch->files);
    buffer_free(&watch->folders);
    buffer_free(&watch->earlier);
}

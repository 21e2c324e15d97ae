#include "input/file/file_listing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

#include "base/files.h"
#include "input/file/rotated_file.h"

enum { MOST_TROUBLES = 20, MOST_DEPTH = 32 };

struct folder_entry {
    const char *name;
    unsigned mode;
    struct listed_file *listed; /* for a regular file */
};

struct folder {
    struct name_entry by_path;
    const char *path; /* it has no links, and is "" for the root */
    struct folder_entry *entries;
    size_t count;
    int failure;
    int number; /* in the watch */
    bool has_listed_subfolders;
};

struct walk {
    struct file_listing *listing;
    const struct file_input *input;
    bool is_first_look;
    bool has_matched;
    bool has_failed;
};

void *file_listing_keep(struct file_listing *listing, void *block)
{
    buffer_append_bytes(&listing->blocks, (const void *)&block, sizeof block);
    return block;
}

static const char *join(struct file_listing *listing, const char *folder, const char *name)
{
    return file_listing_keep(listing, memory_printf("%s/%s", folder, name));
}

void file_listing_complain(struct file_listing *listing, const char *path, const char *why)
{
    if (listing->trouble_count++ >= MOST_TROUBLES)
        return;
    struct error error;
    if (why)
        error_set(&error, "%s is not followed: %s", path, why);
    else
        files_explain_reading(&error, path);
    buffer_printf(&listing->troubles, "%s%c%s%c", path, '\0', error.text, '\0');
}

struct listed_file *file_listing_find_path(const struct file_listing *listing, struct slice path)
{
    struct name_entry *entry = name_table_find(&listing->paths, path);
    return entry ? CONTAINER_OF(entry, struct listed_file, by_path) : NULL;
}

static struct slice inode_key(const struct file_metadata *metadata)
{
    return (struct slice){(const char *)metadata, sizeof metadata->device + sizeof metadata->inode};
}

struct listed_file *file_listing_find_inode(const struct file_listing *listing,
                                            const struct file_metadata *metadata)
{
    struct name_entry *entry = name_table_find(&listing->inodes, inode_key(metadata));
    return entry ? CONTAINER_OF(entry, struct listed_file, by_inode) : NULL;
}

static void add_entry(struct file_listing *listing, struct folder *folder, const char *name,
                      const struct file_metadata *metadata)
{
    const char *path = join(listing, folder->path, name);
    struct listed_file *listed = NULL;
    if (S_ISREG(metadata->mode)) {
        listed = file_listing_keep(listing, memory_zeroed(sizeof *listed));
        *listed =
            (struct listed_file){.path = path,
                                 .series = file_listing_keep(listing, rotated_file_series(path)),
                                 .metadata = *metadata,
                                 .folder = folder->number,
                                 .by_path.name = slice_from_text(path),
                                 .first = file_listing_find_inode(listing, metadata)};
        name_table_add(&listing->paths, &listed->by_path);
        if (!listed->first) {
            listed->first = listed;
            listed->by_inode.name = inode_key(&listed->metadata);
            name_table_add(&listing->inodes, &listed->by_inode);
        }
        if ((listing->count & (listing->count - 1)) == 0)
            listing->files =
                memory_resize(listing->files, 2 * listing->count + 1, sizeof(struct listed_file *));
        listing->files[listing->count++] = listed;
    }
    folder->entries[folder->count++] =
        (struct folder_entry){basename(path), metadata->mode, listed};
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* `path` has no links. */
static struct folder *list_folder(struct file_listing *listing, const char *path)
{
    path = strcmp(path, "/") == 0 ? "" : path;
    struct name_entry *known = name_table_find(&listing->folders, slice_from_text(path));
    if (known)
        return CONTAINER_OF(known, struct folder, by_path);
    struct folder *folder = file_listing_keep(listing, memory_zeroed(sizeof *folder));
    folder->path = file_listing_keep(listing, memory_strdup(path));
    folder->by_path.name = slice_from_text(folder->path);
    name_table_add(&listing->folders, &folder->by_path);
    /* The folder is watched before it is listed, so that no change in between is missed. */
    folder->number = file_watch_add_folder(listing->watch, *path ? path : "/");
    struct dirent **names = NULL;
    int fd = open(*path ? path : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int count = fd < 0 ? -1 : scandirat(fd, ".", &names, NULL, compare_names);
    folder->failure = count < 0 ? errno : 0;
    folder->entries = file_listing_keep(
        listing, memory_resize(NULL, count < 0 ? 0 : (size_t)count, sizeof *folder->entries));
    for (int i = 0; i < count; i++) {
        const char *name = names[i]->d_name;
        struct file_metadata metadata;
        bool is_new =
            strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
            !(folder->count && strcmp(name, folder->entries[folder->count - 1].name) == 0);
        if (is_new && file_metadata_read(fd, name, &metadata))
            add_entry(listing, folder, name, &metadata);
        else if (is_new && errno != ENOENT)
            folder->failure = errno;
        free(names[i]);
    }
    free((void *)names);
    files_close_quietly(fd);
    return folder;
}

static struct folder *list_parent(struct file_listing *listing, const char *path)
{
    return list_folder(listing, file_listing_keep(listing, files_parent(path)));
}

void file_listing_add_neighbours(struct file_listing *listing, const char *path, bool goes_down)
{
    struct folder *folder = list_parent(listing, path);
    if (!goes_down || folder->has_listed_subfolders)
        return;
    folder->has_listed_subfolders = true;
    for (size_t i = 0; i < folder->count; i++) {
        if (S_ISDIR(folder->entries[i].mode))
            list_folder(listing, join(listing, folder->path, folder->entries[i].name));
    }
}

static void claim(struct walk *walk, struct listed_file *listed, const char *name, bool is_match)
{
    walk->has_matched = true;
    if (listed->is_match || (listed->input && !is_match))
        return;
    listed->input = walk->input;
    listed->name = name;
    listed->is_match = is_match;
    listed->is_first_look = walk->is_first_look;
}

static void fail(struct walk *walk, const char *path)
{
    if (errno == ENOENT || errno == ENOTDIR)
        return;
    walk->has_failed = true;
    file_listing_complain(walk->listing, path, NULL);
}

static void claim_irregular(struct walk *walk, const char *name)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(name, real) || stat(real, &status) != 0) {
        fail(walk, name);
        return;
    }
    if (!S_ISREG(status.st_mode)) {
        if (!S_ISDIR(status.st_mode))
            file_listing_complain(walk->listing, name,
                                  "it is a pipe, a socket or a device; have its writer use a file");
        return;
    }
    struct folder *folder = list_parent(walk->listing, real);
    struct listed_file *target = file_listing_find_path(walk->listing, slice_from_text(real));
    errno = folder->failure;
    if (errno)
        fail(walk, folder->path);
    if (!target)
        return;
    claim(walk, target, name, true);
    for (size_t i = 0; i < folder->count; i++) {
        struct listed_file *other = folder->entries[i].listed;
        if (other && strcmp(other->series, real) == 0)
            claim(walk, other, name, false);
    }
}

static void match_files(struct walk *walk, const struct folder *folder, const char *shown,
                        const char *pattern)
{
    for (size_t i = 0; i < folder->count; i++) {
        const struct folder_entry *entry = &folder->entries[i];
        bool is_match = fnmatch(pattern, entry->name, FNM_PERIOD) == 0;
        const char *live = entry->listed ? basename(entry->listed->series) : NULL;
        if (is_match && !live)
            claim_irregular(walk, join(walk->listing, shown, entry->name));
        else if (is_match || (live && fnmatch(pattern, live, FNM_PERIOD) == 0))
            claim(walk, entry->listed, join(walk->listing, shown, is_match ? entry->name : live),
                  is_match);
    }
}

/* `shown` is the folder as the pattern spells it, and `rest` starts with a slash. */
static void walk_folder(struct walk *walk, const char *shown, const char *rest, unsigned depth)
{
    struct file_listing *listing = walk->listing;
    char *real = realpath(*shown ? shown : "/", NULL);
    const struct folder *folder =
        real ? list_folder(listing, file_listing_keep(listing, real)) : NULL;
    errno = folder ? folder->failure : errno;
    if (errno)
        fail(walk, shown);
    const char *end = strchr(rest + 1, '/');
    if (folder && !end)
        match_files(walk, folder, shown, rest + 1);
    if (!folder || !end || depth == MOST_DEPTH)
        return;
    const char *pattern = file_listing_keep(listing, slice_to_text(slice_between(rest + 1, end)));
    bool is_any = strcmp(pattern, "**") == 0;
    if (is_any && !folder->failure)
        walk_folder(walk, shown, end, depth + 1);
    for (size_t i = 0; i < folder->count; i++) {
        const struct folder_entry *entry = &folder->entries[i];
        /* As in a shell, ** follows no links, which could lead in a circle. */
        if ((S_ISDIR(entry->mode) || (S_ISLNK(entry->mode) && !is_any)) &&
            fnmatch(pattern, entry->name, FNM_PERIOD) == 0)
            walk_folder(walk, join(listing, shown, entry->name), is_any ? rest : end, depth + 1);
    }
}

bool file_listing_add_pattern(struct file_listing *listing, const struct file_input *input,
                              const char *pattern, bool is_first_look)
{
    struct walk walk = {.listing = listing, .input = input, .is_first_look = is_first_look};
    const char *rest;
    char *root = file_listing_keep(listing, file_pattern_root(pattern, &rest));
    struct stat status;
    if (!*rest && stat(root, &status) == 0 && S_ISDIR(status.st_mode)) {
        file_listing_complain(listing, root, "it is a folder; end the pattern with /*.log");
        return true;
    }
    if (!*rest) {
        rest = strrchr(pattern, '/');
        *strrchr(root, '/') = '\0';
    }
    walk_folder(&walk, root, rest, 0);
    /* The sandbox of the systemd unit can make a folder look empty or missing. */
    errno = ENOENT;
    if (!walk.has_matched && !walk.has_failed && files_hidden_by(pattern))
        file_listing_complain(listing, pattern, NULL);
    return walk.has_matched || !walk.has_failed;
}

void file_listing_free(struct file_listing *listing)
{
    void **blocks = (void **)(void *)listing->blocks.data;
    for (size_t i = 0; i < listing->blocks.length / sizeof *blocks; i++)
        free(blocks[i]);
    buffer_free(&listing->blocks);
    buffer_free(&listing->troubles);
    name_table_free(&listing->folders);
    name_table_free(&listing->paths);
    name_table_free(&listing->inodes);
    free((void *)listing->files);
}

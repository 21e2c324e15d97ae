#include "sink/file/inheritance.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/memory.h"
#include "logfile/rotated_name.h"
#include "sink/runner/sink_plan.h"

/* Entries by path. */
struct entry_index {
    struct name_table table;
    struct indexed_entry {
        struct name_entry by_path;
        struct ledger_entry entry;
    } * items;
};

struct search {
    struct file_set *set;
    struct entry_index known;   /* the rotated files in the sink's own ledger */
    struct entry_index earlier; /* what the ledgers of its earlier names say */
    struct buffer earlier_ledgers;
    bool has_read_earlier;
    bool tries_every_name;
    size_t known_met;
    struct buffer found;
};

static int by_order_written(const void *left, const void *right)
{
    const struct ledger_entry *a = left;
    const struct ledger_entry *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->received.last > b->received.last) - (a->received.last < b->received.last);
}

static const struct ledger_entry *index_find(const struct entry_index *index, struct slice path)
{
    const struct name_entry *found = name_table_find(&index->table, path);
    return found ? &((const struct indexed_entry *)(const void *)found)->entry : NULL;
}

static int newest_first(const void *left, const void *right)
{
    const struct ledger_entry *a = left;
    const struct ledger_entry *b = right;
    return (a->received.last < b->received.last) - (a->received.last > b->received.last);
}

static struct entry_index index_of(struct slice list)
{
    size_t count = 0;
    struct ledger_entry *entries = ledger_entry_sort(list, newest_first, &count);
    struct entry_index index = {.items = memory_resize(NULL, count, sizeof *index.items)};
    for (size_t i = 0; i < count; i++) {
        index.items[i] = (struct indexed_entry){{.name = entries[i].path}, entries[i]};
        if (!index_find(&index, entries[i].path))
            name_table_add(&index.table, &index.items[i].by_path);
    }
    free(entries);
    return index;
}

static void index_free(struct entry_index *index)
{
    name_table_free(&index->table);
    free(index->items);
}

static bool had_same_path(const struct owner *owner, const char *sink_name)
{
    struct sink_plan *plan = NULL;
    struct error ignored;
    bool had = sink_plan_load(owner->setup->state_dir, sink_name, &plan, &ignored) && plan &&
               plan->config.claims.path &&
               strcmp(path_template_text(plan->config.claims.path), owner->path) == 0;
    sink_plan_free(plan);
    return had;
}

static void read_earlier_ledgers(const struct owner *owner, struct buffer *out)
{
    DIR *folder = opendir(owner->setup->state_dir);
    for (const struct dirent *item; folder && (item = readdir(folder));) {
        const char *suffix = strrchr(item->d_name, '.');
        if (!suffix || strcmp(suffix, LEDGER_SUFFIX) != 0)
            continue;
        char *name = slice_to_text(slice_between(item->d_name, suffix));
        char *path = memory_printf("%s/%s", owner->setup->state_dir, item->d_name);
        if (strcmp(name, owner->setup->name) != 0 && had_same_path(owner, name))
            ledger_peek(path, out);
        free(path);
        free(name);
    }
    if (folder)
        closedir(folder);
}

/* The ledgers are read only once a file calls for it, since that loads the plan of every sink. */
static const struct ledger_entry *find_earlier(struct search *search, struct slice path)
{
    if (!search->has_read_earlier) {
        read_earlier_ledgers(search->set->owner, &search->earlier_ledgers);
        search->earlier = index_of(buffer_slice(&search->earlier_ledgers));
        search->has_read_earlier = true;
    }
    return index_find(&search->earlier, path);
}

static void sign_rotated(const struct search *search, const char *location,
                         struct rotated_name name, const struct ledger_entry *entry)
{
    char *source = slice_to_text(entry->source);
    owner_sign(search->set->owner, -1, location, name.live, source, false);
    free(source);
}

static void consider_rotated(struct search *search, const char *path, struct rotated_name name)
{
    const struct owner *owner = search->set->owner;
    const struct ledger_entry *known = index_find(&search->known, name.plain);
    if (known) {
        search->known_met++;
        sign_rotated(search, path, name, known);
        return;
    }
    struct owner_mark mark;
    bool is_marked = owner_mark_read(-1, path, &mark);
    if (is_marked ? !owner_made_file(owner, &mark, name.live) : !find_earlier(search, name.plain))
        return;
    const struct ledger_entry *earlier = find_earlier(search, name.plain);
    struct ledger_entry entry = earlier
                                    ? *earlier
                                    : (struct ledger_entry){.path = name.plain,
                                                            .kind = LEDGER_ROTATED,
                                                            .received = {name.time, name.time},
                                                            .source = slice_from_text(mark.source)};
    ledger_entry_append(&entry, &search->found);
    sign_rotated(search, path, name, &entry);
}

static void consider_live(struct search *search, const char *path)
{
    const struct file_set *set = search->set;
    struct slice whole = slice_from_text(path);
    const struct log_file *file =
        file_set_find(set, slice_after(whole, log_folder_prefix_length(set->folder)));
    struct stat status;
    if ((file && file->inode) || !log_folder_stat(set->folder, path, &status) ||
        !S_ISREG(status.st_mode))
        return;
    struct owner_mark mark;
    bool is_marked = owner_mark_read(-1, path, &mark);
    if (is_marked ? !owner_made_file(set->owner, &mark, whole) : status.st_size == 0)
        return;
    const struct ledger_entry *earlier = find_earlier(search, whole);
    bool is_listed = earlier && earlier->inode == status.st_ino;
    if (!is_marked && !is_listed)
        return;
    /* If no ledger tells when the file's records came, they count as new. */
    struct ledger_entry entry =
        is_listed ? *earlier
                  : (struct ledger_entry){.path = whole,
                                          .inode = status.st_ino,
                                          .kind = mark.flags & MARK_ADOPTED ? LEDGER_ADOPTED
                                                                            : LEDGER_LIVE,
                                          .order = UINT64_MAX,
                                          .received = {clock_wall(), clock_wall()},
                                          .source = slice_from_text(mark.source)};
    ledger_entry_append(&entry, &search->found);
}

/* Whether the template could have made that name. */
static bool may_fit(const char *name, const char *template)
{
    return strncmp(name, template, strcspn(template, "{}/")) == 0 || strstr(name, ".overflow.");
}

/* The slash after the template's first name, or NULL. One in a field's key does not count. */
static const char *find_slash(const char *template)
{
    const char *at = template;
    while (*at && *at != '/')
        at += *at != '{' ? 1 : at[1] == '{' ? 2 : strcspn(at, "}");
    return *at ? at : NULL;
}

/* Searches the folder at `path`. `rest` is the part of the path template below that folder, and
 * bounds how deep the search goes. */
static void walk(struct search *search, const char *path, const char *rest)
{
    const char *slash = find_slash(rest);
    DIR *folder = opendir(path);
    for (const struct dirent *item; folder && (item = readdir(folder));) {
        if (strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0 ||
            !(search->tries_every_name || may_fit(item->d_name, rest)))
            continue;
        char *child = memory_printf("%s/%s", path[1] ? path : "", item->d_name);
        struct stat status;
        struct rotated_name name;
        if (slash && lstat(child, &status) == 0 && S_ISDIR(status.st_mode))
            walk(search, child, slash + 1);
        else if (rotated_name_parse(child, &name))
            consider_rotated(search, child, name);
        else
            consider_live(search, child);
        free(child);
    }
    if (folder)
        closedir(folder);
}

/* Many sinks may share one folder, so each first examines only the names that fit its template. But
 * the files of an earlier template are its own too. So it examines all names if it is new, has
 * files to take over, or has a rotated file that it did not meet, whose mark must be renewed. */
static void search_folder(struct search *search)
{
    const struct log_folder *folder = search->set->folder;
    const char *template = search->set->owner->path + log_folder_prefix_length(folder);
    if (!search->set->is_new) {
        walk(search, folder->path, template);
        if (!search->found.length && search->known_met >= search->known.table.count)
            return;
    }
    search->tries_every_name = true;
    search->found.length = 0;
    walk(search, folder->path, template);
}

static void take_over(struct file_set *set, struct slice found, struct buffer *rotated)
{
    /* A file may have been found both plain and compressed. */
    struct buffer distinct = {0};
    ledger_entry_keep_newest(found, &distinct);
    size_t count = 0;
    struct ledger_entry *entries =
        ledger_entry_sort(buffer_slice(&distinct), by_order_written, &count);
    for (struct ledger_entry *entry = entries; entry < entries + count; entry++) {
        entry->order = file_set_next_order(set);
        if (entry->kind == LEDGER_ROTATED) {
            file_set_note(set, *entry);
            ledger_entry_append(entry, rotated);
        } else {
            file_set_inherit(set, *entry);
        }
    }
    free(entries);
    buffer_free(&distinct);
}

/* Renews the marks of the live files, and detaches those that now belong to another writer, so
 * that this sink neither counts nor rotates them. */
static void check_live_files(struct file_set *set)
{
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file)) {
        struct error ignored;
        if (!file->inode || file->moved_to)
            continue;
        /* Another server may have added to it while this one was stopped. */
        if (owner_may_open(set->owner, file->path, &ignored) &&
            !(file->surplus && owner_would_rotate_foreign(set->owner, -1, file->path)))
            log_file_sign(file, set->owner);
        else
            file_set_detach(set, file);
    }
}

void inheritance_gather(struct file_set *set, struct buffer *rotated)
{
    /* A sink that only appends has no use for its earlier files. */
    if (set->owner->is_exclusive) {
        struct search search = {.set = set, .known = index_of(buffer_slice(rotated))};
        search_folder(&search);
        index_free(&search.known);
        index_free(&search.earlier);
        take_over(set, buffer_slice(&search.found), rotated);
        buffer_free(&search.found);
        buffer_free(&search.earlier_ledgers);
    }
    check_live_files(set);
}

/*
 * Checks whether a start could open the state-dir. It uses the same readers as a start, except
 * those that repair files.
 */
#include "server/preflight.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "input/stream/handover.h"
#include "net/unix_socket.h"
#include "pipeline/generations.h"
#include "server/server_parts.h"
#include "sink/retention/timeline.h"
#include "sink/runner/set_aside_file.h"
#include "spool/segment.h"

typedef bool path_probe(const char *path, struct error *error);

static bool probe_folder(const char *path, struct error *error)
{
    return files_probe_writable(path, true, error);
}

static bool probe_segment(const char *path, struct error *error)
{
    struct segment segment = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (segment.fd < 0) /* A running server may have deleted it since it was listed. */
        return errno == ENOENT || files_explain(error, "open", path);
    enum stamp_check check = segment_read_header(&segment, &(struct spool_id){0}, path, error);
    close(segment.fd);
    return check != STAMP_FUTURE;
}

static bool probe_marker(const char *path, struct error *error)
{
    return marker_load(path, &(struct marker){0}, error) != MARKER_FAILED;
}

static path_probe *probe_for(const char *name)
{
    const char *ending = strrchr(name, '.');
    if (segment_parse_name(name, &(uint64_t){0}))
        return probe_segment;
    return strcmp(name, "identity") == 0 || (ending && strcmp(ending, ".cursor") == 0)
               ? probe_marker
               : NULL;
}

static bool probe_spool(const char *folder, struct error *error)
{
    if (!probe_folder(folder, error))
        return false;
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool sound = count >= 0 || errno == ENOENT || files_explain(error, "read", folder);
    for (int i = 0; i < count; i++) {
        path_probe *probe = probe_for(entries[i]->d_name);
        char *path = memory_printf("%s/%s", folder, entries[i]->d_name);
        sound =
            sound && (!probe || (files_probe_writable(path, false, error) && probe(path, error)));
        free(path);
        free(entries[i]);
    }
    free(entries);
    return sound;
}

static bool probe_control_socket(const char *state_dir, struct error *error)
{
    char *path = control_socket_path(state_dir);
    struct stat status;
    bool is_free = lstat(path, &status) != 0 || S_ISSOCK(status.st_mode);
    if (!is_free) {
        error->code = EADDRINUSE;
        unix_socket_explain(error, path);
    }
    free(path);
    return is_free;
}

bool preflight_state(const struct configuration *configuration, struct error *error)
{
    static const struct {
        const char *name;
        path_probe *probe;
    } parts[] = {
        {"spool", probe_spool},
        {"sinks", probe_folder},
        {"connections", handover_check},
    };
    const char *state_dir = configuration->server.state_dir;
    bool sound = probe_folder(state_dir, error) && probe_control_socket(state_dir, error) &&
                 generations_probe(state_dir, error) && timeline_probe(state_dir, error) &&
                 (!configuration->web || website_probe(state_dir, error));
    for (size_t i = 0; sound && i < COUNT_OF(parts); i++) {
        char *path = memory_printf("%s/%s", state_dir, parts[i].name);
        sound = parts[i].probe(path, error);
        free(path);
    }
    char *folder = delivery_folder(state_dir);
    for (size_t i = 0; sound && i < configuration->sink_count; i++)
        sound = aside_file_probe(folder, configuration->sinks[i].name, error);
    free(folder);
    return sound;
}

#include "sink/store/store_settings.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#include "sink/store/block/block.h"

/* A file is rewritten in one go, during which new records wait. */
#define LARGEST_FILE (16 * MIB)

const struct setting store_setting_table[] = {
    {.key = "path",
     .type = &setting_path,
     .offset = offsetof(struct store_settings, path),
     .example = "/var/lib/logpond/records",
     .doc = "The store's folder. It is made if it is missing."},
    FILE_ACCESS_SETTINGS(offsetof(struct store_settings, access)),
    RETENTION_KEEP_SETTING(offsetof(struct store_settings, retention)),
    RETENTION_SIZE_SETTING(offsetof(struct store_settings, retention)),
    {0},
};

struct store_limits store_settings_limits(const struct store_settings *settings, int folder_fd)
{
    uint64_t room = settings->retention.keep_size ? settings->retention.keep_size : UINT64_MAX;
    struct statvfs disk;
    if (fstatvfs(folder_fd, &disk) == 0 && disk.f_blocks)
        room = MIN(room, MAX((uint64_t)disk.f_blocks * disk.f_frsize / 2, STORE_SMALLEST));
    return (struct store_limits){MIN(room / 8, BLOCK_FULL_SIZE), MIN(room / 16, LARGEST_FILE)};
}

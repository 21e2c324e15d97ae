/* The settings of `type = store`, and the sizes that follow from them. */
#pragma once

#include "sink/file_access.h"
#include "sink/retention/retention.h"

struct store_settings {
    char *path; /* the folder */
    struct file_access access;
    struct retention retention;
};

extern const struct setting store_setting_table[];

/* A smaller keep-size would go mostly to the headers of tiny blocks. */
#define STORE_SMALLEST (256 * KIB)

/* Retention works by blocks and files, so each is a small part of the room that there is. */
struct store_limits {
    size_t block; /* of its records when packed */
    uint64_t file;
};

struct store_limits store_settings_limits(const struct store_settings *settings, int folder_fd);

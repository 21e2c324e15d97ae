/* The settings of `type = store`. */
#pragma once

#include "sink/file_access.h"
#include "sink/retention/retention.h"

struct store_settings {
    char *path; /* the folder */
    struct file_access access;
    struct retention retention;
};

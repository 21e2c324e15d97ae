#pragma once

#include "config/setting.h"

/* For a char * that holds a URL, or libpq's key=value pairs. */
extern const struct setting_type pg_url_setting;

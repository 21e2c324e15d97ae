/* Reads the access lines of web servers: the common and combined formats of Apache and nginx, with
 * perhaps a virtual host before and more parts after, and HAProxy's HTTP log. */
#pragma once

#include "record/extract/findings.h"

const struct slice *access_line_keys(size_t *count);

/* A part that is "-" gives no field. After a failure, the findings are to be thrown away. */
bool access_line_extract(struct slice message, struct findings *findings);

/* The lines of Docker's json-file logs and of Kubernetes' CRI logs, and what their paths tell. */
#pragma once

#include "base/buffer.h"

enum { CONTAINER_STREAMS = 2 };

struct container_line {
    int64_t time;
    unsigned stream; /* 0 for stdout, 1 for stderr */
    bool is_partial; /* the stream's next line continues it */
    bool is_escaped; /* the text is that of a JSON string */
    struct slice text;
    struct slice attributes; /* Docker's "attrs", or empty */
};

/* Borrows from `raw`, which has no line end. */
bool container_line_parse(struct slice raw, struct container_line *line);

/* Adds the container, pod and namespace to an open JSON object, if the path has them. Gives the
 * container's name or short id, or the empty slice. */
struct slice container_line_add_labels(const char *path, struct buffer *labels);

/* What a sink's settings lay claim to outside the server. With these the core finds conflicts,
 * keeps senders off other sinks' files and watches certificates, and need not know any type's keys.
 */
#pragma once

#include "base/buffer.h"
#include "config/setting_types.h"
#include "record/format/path_template.h"

struct claimed_certificate {
    const char *key; /* the setting or option that names the file */
    char *path;      /* a relative one starts in the configuration's folder */
};

/* Starts zeroed, and borrows from the settings. The keys are for error messages. */
struct sink_claims {
    const struct path_template *path; /* the files that the sink appends lines to */
    const char *path_key;
    bool rotates; /* it also renames or deletes them, so no other sink may share them */

    struct buffer database_files; /* absolute paths, each with a NUL; no lines may go there */
    const char *folder;           /* no other sink may have it; it is named by `path_key` too */

    const struct endpoint_list *receivers; /* the log servers that the sink sends to */
    const char *receivers_key;
    bool reformats; /* a receiver may read other fields than the record has here */

    struct claimed_certificate *certificates;
    size_t certificate_count;
};

/* Copies `path`, and does nothing if that is NULL. */
void sink_claims_add_certificate(struct sink_claims *claims, const char *key, const char *path);

/* Appends the path template and the database's files, each with a NUL. */
void sink_claims_list_paths(const struct sink_claims *claims, struct buffer *paths);

void sink_claims_release(struct sink_claims *claims);

/* The keys of a file sink, and what can be done with them while no sink is open. */
#pragma once

#include "sink/file/rotation.h"

struct file_settings {
    struct path_template *path;
    struct format *format;
    struct file_access access;
    uint64_t max_files;
    struct rotation_settings rotation;
};

extern const struct setting file_settings[];

/* The folder that all the sink's files are under. It borrows from the settings. */
struct log_folder file_settings_folder(const struct file_settings *settings);

/* As sink_type's `claim`, `check`, `probe` and `prepare`. */
void file_settings_claim(const void *untyped, struct sink_claims *claims);
bool file_settings_check(const void *untyped, struct error *error);
bool file_settings_probe(const void *untyped, struct error *error);
bool file_settings_prepare(const void *untyped, struct error *error);

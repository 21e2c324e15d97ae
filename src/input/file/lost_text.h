/* Which files may hold a followed text that is no longer under its inode. Content alone does not
 * tell, since files may begin alike. */
#pragma once

#include "input/file/file_listing.h"

/* Whether the file is worth comparing. */
bool lost_text_may_be_in(const struct followed_file *file, const struct listed_file *listed);

/* Whether such a file, whose head fits, holds the whole text. It may block. */
bool lost_text_is_in(const struct followed_file *file, const struct listed_file *listed,
                     struct file_content *content);

/* The length of a file whose head fits, if it is a copy that was made before the last lines were
 * written. Else 0. It may block. */
uint64_t lost_text_short_copy(const struct followed_file *file, const struct listed_file *listed,
                              struct file_content *content);

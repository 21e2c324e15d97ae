/* Finds the files that are a sink's though its ledger does not say so: those it wrote under an
 * earlier name, or that a lost or restored state-dir has forgotten. Their marks tell, and so do the
 * ledgers of other sinks that had the same path. A name alone never does. */
#pragma once

#include "sink/file/file_set.h"

/* For a set that has just been opened. Adds live files to it, and the entries of rotated ones to
 * `rotated`, which holds the ledger's. Brings the marks of them all up to date. */
void inheritance_gather(struct file_set *set, struct buffer *rotated);

/* Finds the files that belong to a sink although its ledger does not list them: those that it
 * wrote under an earlier name, or that a lost or restored state-dir has forgotten. They are
 * recognised by their owner marks, or by the ledgers of other sinks that had the same path, and
 * never by their names alone. */
#pragma once

#include "sink/file/file_set.h"

/* For a set that has just been opened. Adds live files to it, and the entries of rotated ones to
 * `rotated`, which holds the ledger's. Brings the marks of them all up to date. */
void inheritance_gather(struct file_set *set, struct buffer *rotated);

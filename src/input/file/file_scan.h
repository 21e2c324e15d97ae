/* One pass of file_tracker_scan, in which the followed texts are matched with what is listed. */
#pragma once

#include "input/file/file_listing.h"
#include "input/file/file_tracker.h"

/* Gives false if it has put off a series, because its files were moving. */
bool file_scan_match(struct file_tracker *tracker, const struct file_plan *plan,
                     struct file_listing *listing);

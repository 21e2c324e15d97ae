/* One turn of one followed file: a bounded read, so that a huge file keeps no other waiting. */
#pragma once

#include "input/file/file_intake.h"

/* Sets the file's next `due`. It may block. Gives false if the file is not where or what it was, so
 * that a scan is needed. */
bool file_reader_take_turn(struct followed_file *file, struct file_intake *intake);

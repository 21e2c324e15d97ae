/* Times the part that reactors cannot do side by side: the spool's append, under its lock. It
 * prints nanoseconds for each record of a file of lines.
 *
 * usage: append FOLDER FILE REPEATS */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/spool.h"

static void ignore_change(void *context)
{
    (void)context;
}

/* About what a busy reactor gathers in one turn. */
static void fill(struct batch_builder *batch, struct slice lines)
{
    batch_begin_run(batch, &(struct origin){0});
    for (const char *end;
         batch->bytes.length < 192 * KIB && (end = memchr(lines.data, '\n', lines.length));) {
        batch_add_frame(batch, (struct frame){.bytes = slice_between(lines.data, end)});
        lines = slice_between(end + 1, lines.data + lines.length);
    }
    batch_end_run(batch);
}

int main(int argc, char **argv)
{
    static struct buffer lines;
    static struct batch_builder batch;
    if (argc != 4 || !files_read_all(argv[2], &lines) || lines.length == 0)
        errx(2, "usage: append FOLDER FILE REPEATS");
    fill(&batch, buffer_slice(&lines));
    struct error error;
    struct spool *spool =
        spool_open(&(struct spool_options){argv[1], 4096 * MIB, ignore_change, NULL}, &error);
    if (!spool)
        errx(1, "%s", error.text);

    /* The checksum is taken before the lock, so its time is taken off. */
    size_t repeats = strtoul(argv[3], NULL, 10);
    int64_t spent = 0;
    for (size_t i = 0; i < repeats; i++) {
        int64_t start = clock_steady();
        if (spool_append(spool, &batch, &error) != SPOOL_APPENDED)
            errx(1, "%s", error.text);
        int64_t middle = clock_steady();
        volatile uint32_t crc = crc32c(0, buffer_slice(&batch.bytes));
        (void)crc;
        spent += (middle - start) - (clock_steady() - middle);
    }
    printf("%.1f\n", (double)spent * 1000 / (double)(repeats * batch.count));
    spool_close(spool);
    return 0;
}

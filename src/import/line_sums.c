#include "import/line_sums.h"

#include "base/crc32c.h"
#include "base/wire.h"

/* Lengths tell files apart only if they vary, so they must have changed this often. */
enum { CONVINCING_CHANGES = 16 };

void line_sums_add_line(struct line_sums *sums, struct slice line)
{
    char length[sizeof(uint32_t)];
    wire_store_u32(length, (uint32_t)line.length);
    sums->place += 1 + line.length;
    sums->plain = crc32c(crc32c(sums->plain, SLICE("\n")), line);
    sums->lengths = crc32c(sums->lengths, (struct slice){length, sizeof length});
    sums->length_changes += line.length != sums->last_length;
    sums->last_length = line.length;
}

void line_sums_mask_record(struct line_sums *sums, const struct import_options *options,
                           struct masker *masker, struct frame record)
{
    uint32_t unmasked = crc32c(sums->masked, record.bytes);
    masker_hide_frame(masker, &(struct origin){.encoding = slice_from_text(options->encoding)},
                      record);
    sums->masked = crc32c(sums->masked, record.bytes);
    if (sums->masked == unmasked)
        return;
    sums->hidden++;
    for (size_t i = 0; i < record.bytes.length; i++)
        sums->hidden += record.bytes.data[i] == '*';
}

struct bookmark line_sums_bookmark(const struct line_sums *sums)
{
    return (struct bookmark){.place = sums->place,
                             .sum = sums->hidden ? sums->masked : sums->plain,
                             .lengths = sums->lengths,
                             .hidden = sums->hidden};
}

bool line_sums_fit(const struct line_sums *sums, struct bookmark mark)
{
    if (mark.hidden == 0)
        return mark.sum == sums->plain;
    if (mark.hidden == sums->hidden)
        return mark.sum == sums->masked;
    return mark.lengths == sums->lengths && sums->length_changes >= CONVINCING_CHANGES;
}

#include "cli/import_report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/duration.h"
#include "base/spelling.h"
#include "record/time/time_text.h"

#define PROGRESS "importing: %.0f%%, %" PRIu64 " records"

void import_report_start(struct import_report *report, uint64_t total_size)
{
    report->started = clock_steady();
    report->progress = progress_line_start();
    report->total_size = total_size;
}

void import_report_next_input(struct import_report *report, uint64_t size)
{
    report->size_done += report->input_size;
    report->input_size = size;
}

void import_report_progress(void *context, const struct import_totals *totals, double done)
{
    struct import_report *report = context;
    double part = ((double)report->size_done + done * (double)report->input_size) /
                  (double)(report->total_size + 1);
    double left = part > 0.01 ? (double)(clock_steady() - report->started) * (1 - part) / part : 0;
    if (left < SECOND)
        progress_line_print(&report->progress, PROGRESS, 100 * part, totals->records);
    else
        progress_line_print(&report->progress, PROGRESS ", %s left", 100 * part, totals->records,
                            duration_format((int64_t)left / SECOND * SECOND).text);
}

static void append_date(struct buffer *out, int64_t time)
{
    time_text_append_date(&(struct time_text){.zone = zone_local()}, time, out);
}

static void append_option(struct buffer *out, const char *option, const char *value)
{
    bool is_plain = true;
    for (const char *at = value; *at; at++)
        is_plain &= strchr("/._-", *at) || (*at >= '0' && *at <= '9') ||
                    ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z');
    buffer_printf(out, " %s %s", option, is_plain ? "" : "'");
    for (; *value; value++)
        buffer_append(out, *value == '\'' ? SLICE("'\\''") : (struct slice){value, 1});
    buffer_printf(out, "%s", is_plain ? "" : "'");
}

static void print_summary(const struct import_report *report, const struct import_totals *totals)
{
    struct buffer out = {0};
    buffer_printf(&out, "Imported %" PRIu64 " record%s", totals->records,
                  spelling_plural(totals->records));
    if (totals->records) {
        int64_t took = (clock_steady() - report->started) / MILLISECOND * MILLISECOND;
        buffer_printf(&out, " from %zu file%s in %s, dated ", totals->inputs,
                      spelling_plural(totals->inputs), duration_format(took).text);
        append_date(&out, totals->earliest);
        buffer_printf(&out, " to ");
        append_date(&out, totals->latest);
    }
    buffer_printf(&out, ".\n");
    if (totals->known_inputs)
        buffer_printf(&out, "%zu file%s had been imported already.\n", totals->known_inputs,
                      spelling_plural(totals->known_inputs));
    if (totals->held_records)
        buffer_printf(&out, "The store had %" PRIu64 " other record%s already.\n",
                      totals->held_records, spelling_plural(totals->held_records));
    if (totals->records) {
        buffer_printf(&out, "Try: logpond search");
        if (report->invocation->config_source == CONFIG_FROM_OPTION)
            append_option(&out, "-c", report->invocation->config_path);
        append_option(&out, "--sink", report->sink);
        buffer_printf(&out, " --since ");
        append_date(&out, totals->earliest);
        buffer_printf(&out, " '| top 10 app'\n");
    }
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
}

static void warn_of_losses(const struct import_report *report, const struct import *import)
{
    const struct import_totals *totals = &import->totals;
    if (totals->cut_records)
        diag(DIAG_WARNING, "cut %" PRIu64 " over-long line%s at %zu bytes, the inputs' max-record",
             totals->cut_records, spelling_plural(totals->cut_records), import->options.max_record);
    if (totals->expired_records)
        diag(DIAG_WARNING,
             "left out %" PRIu64 " record%s that keep = %s would delete at once; to get them, set "
             "keep = %" PRId64 "d or more in [sink %s], reload, and import again",
             totals->expired_records, spelling_plural(totals->expired_records),
             duration_format(import->retention.keep).text,
             (clock_wall() - totals->earliest_expired) / DAY + 2, report->sink);
    if (import->is_full)
        diag(DIAG_ERROR,
             "stopped, since the store is at its keep-size, where the server deletes the "
             "oldest records; raise keep-size in [sink %s], reload, and import again for the rest",
             report->sink);
    if (atomic_load(import->interrupted))
        diag(DIAG_ERROR, "interrupted; run the same command again to go on");
}

void import_report_end(struct import_report *report, const struct import *import)
{
    progress_line_hide(&report->progress);
    if (import->has_failed) {
        diag(DIAG_ERROR, "%s", import->failure.text);
        return;
    }
    warn_of_losses(report, import);
    print_summary(report, &import->totals);
}

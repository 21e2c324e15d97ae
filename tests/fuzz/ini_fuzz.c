/* Input: an INI file. Its settings are given no meaning, so no file that it names is opened. */
#include "config/ini_file.h"
#include "fuzz.h"

static void check_section(const struct section *section)
{
    fuzz_require(!section->name || !strchr(section->name, '/'), "a name is safe in a file's name",
                 slice_from_text(section->name));
    for (size_t i = 0; i < section->entry_count; i++) {
        struct slice value = slice_from_text(section->entries[i].value);
        fuzz_require_same(value, slice_trim(value), "a value is trimmed");
    }
}

static void check_report(const struct problems *problems)
{
    struct buffer report = {0};
    problems_describe(problems, &report);
    size_t lines = 0;
    for (size_t i = 0; i < report.length; i++) {
        if (report.data[i] == '\n') {
            report.data[i] = ' ';
            lines++;
        }
    }
    fuzz_require(lines == problems->count, "each mistake takes one line", buffer_slice(&report));
    fuzz_require_line(buffer_slice(&report));
    buffer_free(&report);
}

void fuzz_one(struct slice input)
{
    struct ini ini = {0};
    struct problems problems = {0};
    ini_read_text(&ini, "logpond.ini", input, &problems);
    for (size_t i = 0; i < ini.section_count; i++)
        check_section(&ini.sections[i]);
    check_report(&problems);
    problems_free(&problems);
    ini_free(&ini);
}

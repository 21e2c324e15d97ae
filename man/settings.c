/* Prints the reference in logpond.ini(5), as mdoc, from the tables that read the settings. */
#include <ctype.h>
#include <stdio.h>

#include "server/configuration.h"
#include "sink/sink_types.h"

enum { WIDTH = 72 };

/* Returns how many bytes of the text make its first line: a sentence, or what fits of one. */
static size_t first_line(const char *text)
{
    size_t length = strcspn(text, " ");
    while (text[length] && text[length - 1] != '.') {
        size_t longer = length + 1 + strcspn(text + length + 1, " ");
        if (longer > WIDTH)
            break;
        length = longer;
    }
    return length;
}

static void print_escaped(struct slice text)
{
    if (text.length && !isalpha((unsigned char)text.data[0]))
        fputs("\\&", stdout); /* or it could pass for a request */
    for (size_t i = 0; i < text.length; i++) {
        putchar(text.data[i]);
        if (text.data[i] == '\\')
            putchar('e');
    }
}

static void print_prose(const char *text)
{
    while (*text) {
        size_t length = first_line(text);
        print_escaped((struct slice){text, length});
        putchar('\n');
        text += length + strspn(text + length, " ");
    }
}

static void print_value(const char *introduction, const char *value)
{
    printf("%s\n.Li ", introduction);
    print_escaped(slice_from_text(value));
    puts(" .");
}

static void print_setting(const struct setting *setting)
{
    printf(".It Ic %s", setting->key);
    for (const char *const *choice = setting->choices; choice && *choice; choice++)
        printf(" %s Cm %s", choice == setting->choices ? "No =" : "|", *choice);
    putchar('\n');
    print_prose(setting->doc);
    if (setting->repeats)
        puts("It may repeat.");
    if (setting->secret)
        printf("It is secret, so it may come from the file named by\n.Ic %s-file ,\n"
               "or the systemd credential named by\n.Ic %s-credential .\n",
               setting->key, setting->key);
    if (setting->example)
        print_value("It is required: for example,", setting->example);
    if (setting->initial)
        print_value("The default is", setting->initial);
}

static void print_table(const struct setting *settings)
{
    if (!settings || !settings->key) {
        puts("It has no further keys.");
        return;
    }
    puts(".Bl -tag -width Ds");
    for (; settings->key; settings++)
        print_setting(settings);
    puts(".El");
}

static void print_section(const char *heading, const struct setting *settings)
{
    printf(".Ss [%s]\\&\n", heading);
    print_table(settings);
}

int main(void)
{
    print_section("server", server_settings);
    print_section("input NAME", input_settings);
    print_section("sender NAME", sender_settings);
    print_section("mask NAME", mask_settings);
    print_section("rule NAME", rule_settings);
    print_section("alert NAME", alert_settings);
    print_section("sink NAME", sink_common_settings);
    for (const struct sink_type *const *type = sink_types; *type; type++) {
        printf(".Ss type = %s\n", (*type)->name);
        print_table((*type)->settings);
    }
    print_section("web", web_settings);
    return fflush(stdout) != 0 || ferror(stdout);
}

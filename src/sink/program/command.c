#include "sink/program/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"

#define BLANKS " \t"
#define SHELL_SYNTAX "|&;<>`$"
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* Whether a backslash before `next` only takes away its meaning. */
static bool escapes(char quote, char next)
{
    return next && (!quote || (quote == '"' && strchr("\"\\$`", next)));
}

/* Appends the word that starts `text`, and gives what follows it, or NULL. */
static const char *read_word(const char *text, struct buffer *word, struct error *error)
{
    char quote = '\0';
    for (; *text && (quote || !strchr(BLANKS, *text)); text++) {
        if (*text == '\\' && escapes(quote, text[1])) {
            buffer_append_byte(word, *++text);
        } else if (*text == quote) {
            quote = '\0';
        } else if (!quote && (*text == '"' || *text == '\'')) {
            quote = *text;
        } else if (!quote && strchr(SHELL_SYNTAX, *text)) {
            error_set(error,
                      "the command runs with no shell, so %c would have no effect; write sh -c "
                      "'COMMAND', or put quotes around a word that is meant as it stands",
                      *text);
            return NULL;
        } else {
            buffer_append_byte(word, *text);
        }
    }
    if (quote)
        error_set(error, "a quote is never closed; add %c where it should end", quote);
    return quote ? NULL : text;
}

static bool parse_command(const struct setting_value *value, void *field, struct error *error)
{
    struct command *command = field;
    command->folder = memory_strdup(value->base);
    size_t count = 0;
    for (const char *rest = value->text; *(rest += strspn(rest, BLANKS));) {
        struct buffer word = {0};
        rest = read_word(rest, &word, error);
        buffer_text(&word);
        command->words = memory_resize(command->words, count + 2, sizeof *command->words);
        command->words[count++] = word.data;
        command->words[count] = NULL;
        if (!rest)
            return false;
    }
    return (count > 0 && command->words[0][0]) ||
           error_set(error, "the command names no program; write one such as lp -d alerts");
}

static void release_command(void *field)
{
    struct command *command = field;
    for (char **word = command->words; word && *word; word++)
        free(*word);
    free(command->words);
    free(command->folder);
}

const struct setting_type setting_command = {.parse = parse_command, .release = release_command};

/* Sets errno. */
static bool is_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0;
}

static char *search_path(const char *name, struct error *error)
{
    const char *folders = getenv("PATH");
    if (!folders)
        folders = DEFAULT_PATH;
    for (const char *rest = folders; *rest; rest += strspn(rest, ":")) {
        size_t length = strcspn(rest, ":");
        char *path = memory_printf("%.*s/%s", (int)length, rest, name);
        if (*rest == '/' && is_executable(path))
            return path;
        free(path);
        rest += length;
    }
    error_set(error, "cannot find the program \"%s\"; install it in $PATH (%s), or give its path",
              name, folders);
    error->code = ENOENT;
    return NULL;
}

char *command_find_program(const struct command *command, struct error *error)
{
    const char *name = command->words[0];
    if (!strchr(name, '/'))
        return search_path(name, error);
    char *path = *name == '/' ? memory_strdup(name) : memory_printf("%s/%s", command->folder, name);
    if (is_executable(path))
        return path;
    error_from_errno(error, "cannot run %s", path);
    error_add_fix(error, error->code == EACCES ? "let logpond's user execute it (chmod +x)"
                                               : "correct the path in command");
    free(path);
    return NULL;
}

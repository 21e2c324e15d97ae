#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append_list(struct error *error,
                                                              const char *format, va_list arguments)
{
    size_t used = strlen(error->text);
    vsnprintf(error->text + used, sizeof error->text - used, format, arguments);
}

__attribute__((format(printf, 2, 3))) static void append(struct error *error, const char *format,
                                                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);
}

bool error_set(struct error *error, const char *format, ...)
{
    error->code = 0;
    error->text[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);
    return false;
}

bool error_from_errno(struct error *error, const char *format, ...)
{
    error->code = errno;
    error->text[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);

    char scratch[128];
    const char *cause = strerror_r(error->code, scratch, sizeof scratch);
    append(error, ": %c%s", tolower((unsigned char)cause[0]), cause + 1);
    return false;
}

bool error_add_fix(struct error *error, const char *format, ...)
{
    append(error, "; ");
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);
    return false;
}

#include "web/web_page.h"

#include "base/memory.h"

static const struct page_file {
    const char *path;
    size_t size;
    const unsigned char *bytes;
} files[] = {
#include "web_page_files.h" /* made by the Makefile */
};

static const char *content_type_of(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++) {
        if (strcmp(extension, types[i][0]) == 0)
            return types[i][1];
    }
    return "application/octet-stream";
}

bool web_page_answer(struct web_request *request, const char *path)
{
    if (strcmp(path, "/") == 0)
        path = "/index.html";
    for (const struct page_file *file = files; file < files + COUNT_OF(files); file++) {
        if (strcmp(path, file->path) == 0) {
            web_request_respond(request, MHD_HTTP_OK, content_type_of(path),
                                MHD_create_response_from_buffer(file->size, (void *)file->bytes,
                                                                MHD_RESPMEM_PERSISTENT));
            return true;
        }
    }
    return false;
}

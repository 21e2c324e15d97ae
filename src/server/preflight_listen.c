/* Whether an address could be listened on, found out without taking its port. */
#include "server/preflight.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "net/listening_socket.h"

/* The is_* checks in this file leave the cause of a failure in errno, as bind would. */

static bool is_path_free(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        return true;
    if (lstat(path, &status) == 0)
        errno = EADDRINUSE;
    if (errno != ENOENT)
        return false;
    char *folder = files_parent(path);
    bool is_writable = faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0;
    free(folder);
    return is_writable;
}

/*
 * Tries a bind, since only the kernel knows every address that it would allow.
 * IP_BIND_ADDRESS_NO_PORT keeps the bind from taking a port.
 */
static bool is_own_address(struct endpoint_address address)
{
    if (address.address.ss_family == AF_INET)
        ((struct sockaddr_in *)&address.address)->sin_port = 0;
    else
        ((struct sockaddr_in6 *)&address.address)->sin6_port = 0;
    int fd = socket(address.address.ss_family, address.type | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){1}, sizeof(int));
    bool is_own = bind(fd, (struct sockaddr *)&address.address, address.length) == 0;
    files_close_quietly(fd);
    return is_own;
}

/* Reads a table whose rows start "NUMBER: ADDRESS:PORT ADDRESS:PORT STATE", in hexadecimal. */
static bool is_port_listed(const char *table, uint16_t port, int state)
{
    char *wanted = memory_printf(":%04X 0", port);
    char *ending = memory_printf(":0000 %02X ", state);
    FILE *file = fopen(table, "re");
    bool is_listed = false;
    for (char row[512]; file && !is_listed && fgets(row, sizeof row, file);)
        is_listed = strstr(row, wanted) && strstr(row, ending);
    if (file)
        fclose(file);
    free(ending);
    free(wanted);
    return is_listed;
}

static bool is_port_free(const struct endpoint *endpoint)
{
    bool is_udp = endpoint_is_datagram(endpoint);
    int state = is_udp ? TCP_CLOSE : TCP_LISTEN;
    bool is_used =
        endpoint->port &&
        (is_port_listed(is_udp ? "/proc/net/udp" : "/proc/net/tcp", endpoint->port, state) ||
         is_port_listed(is_udp ? "/proc/net/udp6" : "/proc/net/tcp6", endpoint->port, state));
    errno = EADDRINUSE;
    return !is_used;
}

static bool is_port_allowed(uint16_t port)
{
    bool is_allowed = port == 0 || port >= IPPORT_RESERVED || geteuid() == 0;
    errno = EACCES;
    return is_allowed;
}

static void note(struct problems *problems, const struct endpoint *endpoint, struct ini_place place,
                 const char *preface)
{
    struct error error;
    listening_socket_explain(endpoint, &error);
    problems_add(problems, place, "%s%s", preface, error.text);
}

void preflight_listen(const struct endpoint *endpoint, struct ini_place place, bool is_running,
                      struct findings *findings)
{
    if (endpoint->scheme == SCHEME_UNIX) {
        if (is_path_free(endpoint->host))
            return;
        if (errno == ENOENT && strncmp(endpoint->host, "/run/", strlen("/run/")) == 0)
            note(&findings->warnings, endpoint, place, "unless systemd makes the folder, it ");
        else
            note(&findings->mistakes, endpoint, place, "");
        return;
    }
    struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES];
    struct error error;
    size_t count = endpoint_resolve(endpoint, addresses, &error);
    if (count == 0)
        problems_add(&findings->mistakes, place, "%s", error.text);
    for (size_t i = 0; i < count; i++) {
        if (!is_own_address(addresses[i])) {
            note(&findings->mistakes, endpoint, place, "");
            return;
        }
    }
    if (!is_running && !(is_port_free(endpoint) && is_port_allowed(endpoint->port)))
        note(&findings->warnings, endpoint, place,
             "unless systemd provides for it, logpond perhaps ");
}

/* Preloaded into a program, it writes each address and name that the program asks for to the file $CONNECTIONS_LOG, and
 * lets nothing past loopback. It sees compiled libraries, which Python's audit hooks do not. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static void record(const char *host, int port) {
    FILE *log = fopen(getenv("CONNECTIONS_LOG"), "a");
    fprintf(log, "%s:%d\n", host, port);
    fclose(log);
}

static int is_refused(const struct sockaddr *address) {
    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return 0;
    const struct sockaddr_in *version_4 = (const struct sockaddr_in *)address;
    const char *host = address->sa_family == AF_INET ? inet_ntoa(version_4->sin_addr) : "IPv6";
    record(host, ntohs(version_4->sin_port));
    if (strcmp(host, "127.0.0.1") == 0) return 0;
    errno = ENETUNREACH;
    return 1;
}

int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
    return is_refused(address.__sockaddr__) ? -1 : REAL(connect)(socket, address, size);
}

ssize_t sendto(int socket, const void *data, size_t count, int flags, __CONST_SOCKADDR_ARG address, socklen_t size) {
    return is_refused(address.__sockaddr__) ? -1 : REAL(sendto)(socket, data, count, flags, address, size);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
    return is_refused(message->msg_name) ? -1 : REAL(sendmsg)(socket, message, flags);
}

int listen(int socket, int backlog) {
    struct sockaddr_in own = {0};
    socklen_t size = sizeof own;
    getsockname(socket, (struct sockaddr *)&own, &size);
    if (own.sin_family == AF_INET) record("listens", ntohs(own.sin_port));
    return REAL(listen)(socket, backlog);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    if (!name || strcmp(name, "127.0.0.1") == 0) return REAL(getaddrinfo)(name, service, hints, found);
    record(name, 0);
    return EAI_NONAME;
}

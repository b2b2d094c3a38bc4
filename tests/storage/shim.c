/* Loaded with LD_PRELOAD, it sees each call that changes or syncs something in one folder, SQLite's included. A write
 * to standard output is a call too, named "print".
 *
 * SHIM_ROOT                 the folder, as an absolute path without links
 * SHIM_LOG                  gets a line for each call: name, path, offset or length, and second path or bytes in hex
 * SHIM_FIRST, SHIM_LAST     these calls and those between, counted from 0, fail with SHIM_ERRNO
 * SHIM_STOP                 before this call, the process stops until it gets SIGCONT
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* Held from a call's log line to its end, so that the log has the true order. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : -1; }

/* The part of a path below the root, or NULL. */
static const char *inside(const char *path) {
    const char *root = getenv("SHIM_ROOT");
    size_t length = strlen(root);
    if (strncmp(path, root, length) != 0) return NULL;
    return path[length] == '/' ? path + length + 1 : path[length] == '\0' ? "." : NULL;
}

static const char *opened(int fd, char path[static PATH_MAX]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return inside(path);
}

static int exists(const char *path) { return access(path, F_OK) == 0; }

struct call {
    const char *name, *path;
    long number;
    const char *target;
    const unsigned char *bytes;
    size_t length;
};

/* Counts and logs a call. Gives the error that it must fail with, or 0. */
static int admit(struct call call) {
    static long count;
    static FILE *log;
    if (!log && !(log = fopen(getenv("SHIM_LOG"), "w"))) abort();
    fprintf(log, "%s\t%s\t%ld\t%s", call.name, call.path, call.number, call.target ? call.target : "");
    for (size_t i = 0; i < call.length; i++) {
        putc_unlocked("0123456789abcdef"[call.bytes[i] >> 4], log);
        putc_unlocked("0123456789abcdef"[call.bytes[i] & 15], log);
    }
    putc_unlocked('\n', log);
    fflush(log);
    long index = count++;
    if (index == setting("SHIM_STOP")) raise(SIGSTOP);
    return setting("SHIM_FIRST") <= index && index <= setting("SHIM_LAST") ? setting("SHIM_ERRNO") : 0;
}

/* The body of a wrapper. The rest of the arguments fill a `struct call`; one without a path is only passed on. */
#define WRAP(function, arguments, ...)                                                                                 \
    __typeof__(function) *real = dlsym(RTLD_NEXT, #function);                                                          \
    struct call call = {__VA_ARGS__};                                                                                  \
    if (!call.path) return real arguments;                                                                             \
    pthread_mutex_lock(&turn);                                                                                         \
    int error = admit(call);                                                                                           \
    long result = error ? (errno = error, -1) : real arguments;                                                        \
    pthread_mutex_unlock(&turn);                                                                                       \
    return result

#define OPENED(fd) opened(fd, (char[PATH_MAX]){0})

ssize_t write(int fd, const void *bytes, size_t length) {
    if (fd == STDOUT_FILENO) { WRAP(write, (fd, bytes, length), "print", "."); }
    WRAP(write, (fd, bytes, length), "write", OPENED(fd), lseek(fd, 0, SEEK_CUR), NULL, bytes, length);
}

ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset) {
    WRAP(pwrite64, (fd, bytes, length, offset), "write", OPENED(fd), offset, NULL, bytes, length);
}

/* A short write, which callers must allow for: only the first part that has bytes. */
ssize_t writev(int fd, const struct iovec *parts, int count) {
    for (int i = 0; i < count; i++)
        if (parts[i].iov_len > 0) return write(fd, parts[i].iov_base, parts[i].iov_len);
    return 0;
}

int ftruncate64(int fd, off64_t length) { WRAP(ftruncate64, (fd, length), "truncate", OPENED(fd), length); }
int fsync(int fd) { WRAP(fsync, (fd), "sync", OPENED(fd)); }
int fdatasync(int fd) { WRAP(fdatasync, (fd), "sync", OPENED(fd)); }
int unlink(const char *path) { WRAP(unlink, (path), "unlink", exists(path) ? inside(path) : NULL); }
int rename(const char *from, const char *to) { WRAP(rename, (from, to), "rename", inside(from), 0, inside(to)); }

int mkdir(const char *path, mode_t mode) {
    int can_succeed = !exists(path) && exists(dirname(strdupa(path)));
    WRAP(mkdir, (path, mode), "mkdir", can_succeed ? inside(path) : NULL);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    WRAP(linkat, (from_folder, from, to_folder, to, flags), "link", inside(from), 0, inside(to));
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    const char *change = exists(path) ? (flags & O_TRUNC ? "truncate" : NULL) : (flags & O_CREAT ? "create" : NULL);
    WRAP(open64, (path, flags, mode), change, change ? inside(path) : NULL);
}

int open(const char *path, int flags, ...) __attribute__((alias("open64")));

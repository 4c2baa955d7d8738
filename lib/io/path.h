/* The parts of a file's path. */
#ifndef CAIRS_IO_PATH_H
#define CAIRS_IO_PATH_H

#include "base/span.h"

/* Up to and including the last slash, so it may be empty. */
static inline span path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (span){path, slash ? (size_t)(slash - path) + 1 : 0};
}

static inline span path_file_name(const char *path)
{
    return span_of(path + path_folder(path).size);
}

#endif

#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Some systems refuse a single read of 2 GB. */
enum { LARGEST_READ = 1 << 30 };

static int read_descriptor(const source *input, uint64_t offset, char *bytes, size_t size,
                           size_t *got, cairs_error *error)
{
    for (*got = 0; *got < size;) {
        size_t step = size - *got < LARGEST_READ ? size - *got : LARGEST_READ;
        ssize_t count = input->seekable
                            ? pread(input->descriptor, bytes + *got, step, (off_t)(offset + *got))
                            : read(input->descriptor, bytes + *got, step);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return FAIL_SYSTEM(error, "read", input->name);
        *got += count < 0 ? 0 : (size_t)count;
    }
    return CAIRS_OK;
}

static source *source_new(const char *name)
{
    source *input = array_new(1, sizeof *input);
    if (!input || !(input->name = strdup(name))) {
        free(input);
        return NULL;
    }
    input->descriptor = -1;
    input->head.bytes = input->head_bytes;
    return input;
}

static int open_descriptor(source *input, cairs_error *error)
{
    struct stat facts;
    input->descriptor = open(input->name, O_RDONLY | O_CLOEXEC);
    if (input->descriptor < 0 || fstat(input->descriptor, &facts) != 0)
        return FAIL_SYSTEM(error, "open", input->name);
    input->seekable = S_ISREG(facts.st_mode);
    input->size = input->seekable ? (uint64_t)facts.st_size : 0;
    return read_descriptor(input, 0, input->head_bytes, SOURCE_HEAD_SIZE, &input->head.size, error);
}

int source_open(source **out, const char *path, cairs_error *error)
{
    *out = NULL;
    source *input = source_new(path);
    int status = input ? open_descriptor(input, error) : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        *out = input;
    else
        source_close(input);
    return status;
}

int source_open_memory(source **out, const char *name, const void *bytes, size_t size,
                       cairs_error *error)
{
    source *input = *out = source_new(name);
    if (!input)
        return FAIL_MEMORY(error);
    input->memory = size ? bytes : "";
    input->seekable = true;
    input->size = size;
    input->head.size = size < SOURCE_HEAD_SIZE ? size : SOURCE_HEAD_SIZE;
    memcpy(input->head_bytes, input->memory, input->head.size);
    return CAIRS_OK;
}

void source_close(source *input)
{
    if (!input)
        return;
    if (input->descriptor >= 0)
        close(input->descriptor);
    free(input->name);
    free(input);
}

int source_read_at(const source *input, uint64_t offset, void *bytes, size_t size,
                   cairs_error *error)
{
    size_t got = size;
    if (!input->seekable)
        return FAIL(error, CAIRS_ERROR_FILE, "%s: this format needs a file, not a pipe",
                    input->name);
    if (offset > input->size || size > input->size - offset)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: it ends after %llu bytes",
                    input->name, (unsigned long long)input->size);
    if (!input->memory)
        TRY(read_descriptor(input, offset, bytes, size, &got, error));
    else if (size)
        memcpy(bytes, input->memory + offset, size);
    if (got < size)
        return FAIL(error, CAIRS_ERROR_FILE, "%s: the file shrank while it was being read",
                    input->name);
    return CAIRS_OK;
}

int source_read(source *input, void *bytes, size_t size, size_t *got, cairs_error *error)
{
    uint64_t known = input->seekable ? input->size : input->head.size;
    uint64_t left = known > input->offset ? known - input->offset : 0;
    size_t more = 0;
    *got = left < size ? (size_t)left : size;
    if (input->seekable) {
        TRY(source_read_at(input, input->offset, bytes, *got, error));
    } else {
        if (*got)
            memcpy(bytes, input->head_bytes + input->offset, *got);
        TRY(read_descriptor(input, 0, (char *)bytes + *got, size - *got, &more, error));
    }
    *got += more;
    input->offset += *got;
    return CAIRS_OK;
}

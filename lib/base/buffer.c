/* madvise is outside POSIX. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* NOLINT */
#endif

#include "base/buffer.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_ARRAY = 4 << 20, SMALLEST_PAGE = 4 << 10 };

/* Faulting a large array in small pages can cost more than all the work that is done on it. */
static void *prefer_large_pages(void *memory, size_t size)
{
#ifdef MADV_HUGEPAGE
    if (memory && size >= LARGE_ARRAY) {
        /* The whole mapping is advised, since the allocator cannot remap one that is split. */
        size_t lead = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
        (void)madvise((char *)memory - lead, size + lead, MADV_HUGEPAGE);
    }
#else
    (void)size;
#endif
    return memory;
}

void *array_new(size_t count, size_t item_size)
{
    return prefer_large_pages(calloc(count ? count : 1, item_size ? item_size : 1),
                              count * item_size);
}

void *array_copy(const void *items, size_t count, size_t item_size)
{
    void *copy = array_new(count, item_size);
    return copy && count ? memcpy(copy, items, count * item_size) : copy;
}

void array_touch(void *zeroed, size_t size)
{
    for (size_t at = 0; size < LARGE_ARRAY && at < size; at += SMALLEST_PAGE)
        ((volatile char *)zeroed)[at] = 0;
}

void *array_new_aligned(void **memory, size_t size)
{
    char *start = *memory = array_new(size + 64, 1);
    return start ? start + (64 - (uintptr_t)start % 64) : NULL;
}

bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return true;
    if (needed > SIZE_MAX / 4 / item_size)
        return false;
    size_t count = *capacity * 2 > needed ? *capacity * 2 : needed;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = prefer_large_pages(realloc(memory, count * item_size), count * item_size);
    if (!memory)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = count;
    return true;
}

char *buffer_reserve(buffer *text, size_t extra)
{
    if (text->failed || extra > SIZE_MAX / 4 ||
        !ARRAY_RESERVE(text->bytes, text->capacity, text->size + extra + BUFFER_SLACK)) {
        text->failed = true;
        return NULL;
    }
    return text->bytes + text->size;
}

void buffer_append(buffer *text, const void *bytes, size_t size)
{
    char *space = buffer_reserve(text, size);
    if (!space)
        return;
    if (size)
        memcpy(space, bytes, size);
    space[size] = '\0';
    text->size += size;
}

void buffer_append_text(buffer *text, const char *string)
{
    buffer_append(text, string, strlen(string));
}

void buffer_vprintf(buffer *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *space = buffer_reserve(text, length < 0 ? SIZE_MAX : (size_t)length);
    if (space)
        text->size += (size_t)vsnprintf(space, (size_t)length + 1, format, arguments);
}

void buffer_printf(buffer *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(text, format, arguments);
    va_end(arguments);
}

void buffer_append_number(buffer *text, double value)
{
    char *space = buffer_reserve(text, NUMBER_SIZE);
    if (space)
        text->size += number_format(space, value);
}

void buffer_release(buffer *text)
{
    free(text->bytes);
    *text = (buffer){0};
}

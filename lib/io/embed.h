/* Tracked files compiled into the library, with no generated source. */
#ifndef CAIRS_IO_EMBED_H
#define CAIRS_IO_EMBED_H

#include "base/span.h"

#include <stdint.h>

#if defined(__APPLE__)
#define EMBED_BEGIN ".pushsection __TEXT,__const\n"
#define EMBED_LABEL(name) ".globl _" name "\n.private_extern _" name "\n_" name ":\n"
#else
#define EMBED_BEGIN ".pushsection .rodata\n"
#define EMBED_LABEL(name) ".globl " name "\n.hidden " name "\n" name ":\n"
#endif

/* At file scope. The assembler finds `path` as an include is found, from lib/. A NUL follows the
 * bytes. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(EMBED_BEGIN EMBED_LABEL("cairs_embedded_" #name) ".incbin \"" path "\"\n" EMBED_LABEL( \
        "cairs_embedded_" #name "_end") ".byte 0\n.popsection\n");                                 \
    extern const char cairs_embedded_##name[] __attribute__((visibility("hidden")));               \
    extern const char cairs_embedded_##name##_end[] __attribute__((visibility("hidden")))

/* The file's bytes, as a span. */
#define EMBEDDED(name)                                                                             \
    ((span){cairs_embedded_##name,                                                                 \
            (size_t)((uintptr_t)cairs_embedded_##name##_end - (uintptr_t)cairs_embedded_##name)})

#endif

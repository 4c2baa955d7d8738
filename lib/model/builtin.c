/* The files of the built-in models. */
#include "io/embed.h"
#include "model/manifest.h"

#define BUILTIN_FILES(EACH)                                                                        \
    EACH(cad, json)                                                                                \
    EACH(cad_groups, tsv)                                                                          \
    EACH(cad_weights, tsv)                                                                         \
    EACH(crc, json)                                                                                \
    EACH(crc_groups, tsv)                                                                          \
    EACH(crc_weights, tsv)                                                                         \
    EACH(crc_rates, tsv)                                                                           \
    EACH(panel_sites, tsv)                                                                         \
    EACH(panel_points, tsv)

#define EMBED_BUILTIN(stem, ending) EMBED_FILE(stem, "model/builtin/" #stem "." #ending);
BUILTIN_FILES(EMBED_BUILTIN)

span builtin_file(const char *name)
{
#define RETURN_IF_NAMED(stem, ending)                                                              \
    if (strcmp(name, #stem "." #ending) == 0)                                                      \
        return EMBEDDED(stem);
    BUILTIN_FILES(RETURN_IF_NAMED)
    return (span){0};
}

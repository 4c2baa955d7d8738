/* What the ways of opening a model hand to the loader. */
#ifndef CAIRS_MODEL_LOAD_H
#define CAIRS_MODEL_LOAD_H

#include "model/manifest.h"

#define MODEL_KIND "model"

typedef struct model_origin {
    const char *name; /* for messages */
    span manifest;
    const job *work;

    /* Either the sections of a packed file, which the loader takes, also on failure... */
    archive *packed;

    /* ...or tables by their file names, and perhaps a genetic half that is already made. */
    table_supplier supply;
    void *context;
    const genetics *half;
} model_origin;

int model_load(cairs_model **out, const model_origin *from, cairs_error *error);

#endif

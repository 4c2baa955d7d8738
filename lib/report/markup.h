/* Users' text inside HTML and SVG. */
#ifndef CAIRS_REPORT_MARKUP_H
#define CAIRS_REPORT_MARKUP_H

#include "base/buffer.h"

/* Appends `text` so that it stays text in an element or a quoted attribute. */
void markup_text(buffer *page, const char *text);

#endif

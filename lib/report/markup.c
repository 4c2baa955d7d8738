#include "report/markup.h"

#include <string.h>

void markup_text(buffer *page, const char *text)
{
    while (*text) {
        size_t plain = strcspn(text, "&<>\"'");
        buffer_append(page, text, plain);
        text += plain;
        if (*text)
            buffer_printf(page, "&#%d;", *text++);
    }
}

#include "genotype/wanted.h"

size_t places_seek(places list, size_t *cursor, uint64_t place)
{
    size_t low = *cursor;
    size_t high = low;
    if (low > 0 && list.items[low - 1] >= place) {
        low = 0;
    } else {
        for (size_t step = 1; high < list.count && list.items[high] < place; step *= 2) {
            low = high + 1;
            high = high + step < list.count ? high + step : list.count;
        }
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list.items[middle] < place)
            low = middle + 1;
        else
            high = middle;
    }
    return *cursor = low;
}

static bool places_have(places list, size_t *cursor, uint64_t first, uint64_t last)
{
    size_t at = places_seek(list, cursor, first);
    return at < list.count && list.items[at] <= last;
}

bool wanted_has(const wanted *asked, wanted_cursor *cursor, uint8_t chromosome, uint32_t first,
                uint32_t last, uint32_t rsid)
{
    uint64_t named = place_of(CHROMOSOME_RSID, rsid);
    for (size_t i = 0; i < WANTED_LISTS; i++) {
        places list = asked->lists[i];
        if (list.count == 0)
            continue;
        size_t from_start = 0;
        if (places_have(list, &cursor->at[i], place_of(chromosome, first),
                        place_of(chromosome, last)) ||
            (asked->by_rsid && rsid && places_have(list, &from_start, named, named)))
            return true;
    }
    return asked->everything;
}

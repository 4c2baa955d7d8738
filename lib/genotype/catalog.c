#include "genotype/catalog.h"

#include <stdlib.h>

enum { SAMPLED_RECORDS = 512 }; /* at the start of each part */

void catalog_release(catalog *kept)
{
    free(kept->entries);
    buffer_release(&kept->text);
    *kept = (catalog){0};
}

void catalog_start_part(catalog *part, const catalog *whole)
{
    part->text.size = 0;
    *part = (catalog){.asked = whole->asked,
                      .by_position_only = whole->by_position_only,
                      .samples = whole->samples,
                      .entries = part->entries,
                      .capacity = part->capacity,
                      .text = part->text};
}

static int make_room(catalog *kept, size_t entries, size_t text, cairs_error *error)
{
    if (text > UINT32_MAX - kept->text.size)
        return FAIL(error, CAIRS_ERROR_LIMIT, "the wanted alleles are past the limit of 4 GB");
    bool has_room = kept->text.size + text + BUFFER_SLACK <= kept->text.capacity;
    if (!ARRAY_RESERVE(kept->entries, kept->capacity, kept->count + entries) ||
        !(has_room || buffer_reserve(&kept->text, text)))
        return FAIL_MEMORY(error);
    return CAIRS_OK;
}

/* Notes that a new run of records starts at this place. */
static void note_order(catalog *kept, uint8_t chromosome, uint32_t position)
{
    uint32_t bit = UINT32_C(1) << chromosome;
    if (!(kept->chromosomes & bit))
        kept->first_positions[chromosome] = position;
    else if (position <= kept->last_positions[chromosome])
        kept->disordered |= bit;
    kept->chromosomes |= bit;
    kept->last_positions[chromosome] = position;
}

/* The first and last runs are kept whether wanted or not, since they may go on in another part. */
static void start_run(catalog *kept, const entry *item)
{
    if (!kept->run_is_wanted && kept->run_start > 0) {
        kept->text.size = kept->entries[kept->run_start].text;
        kept->count = kept->run_start;
    }
    kept->run_start = kept->count;
    kept->run_is_wanted = false;
    note_order(kept, item->chromosome, item->position);
}

int catalog_offer(catalog *kept, const entry *item, const span *alleles, cairs_error *error)
{
    kept->records++;
    if (item->chromosome == CHROMOSOME_OTHER || item->position == 0)
        return CAIRS_OK;
    if (kept->count == 0 || entry_place(&kept->entries[kept->count - 1]) != entry_place(item))
        start_run(kept, item);

    size_t size = item->allele_count;
    for (uint32_t i = 0; i < item->allele_count; i++)
        size += alleles[i].size;
    TRY(make_room(kept, 1, size, error));
    entry *added = &kept->entries[kept->count++];
    *added = *item;
    added->text = (uint32_t)kept->text.size;
    char *text = kept->text.bytes + kept->text.size;
    kept->text.size += size;
    for (uint32_t i = 0; i < item->allele_count; i++) {
        if (alleles[i].size == 1)
            *text = alleles[i].bytes[0];
        else if (alleles[i].size)
            memcpy(text, alleles[i].bytes, alleles[i].size);
        text += alleles[i].size;
        *text++ = '\0';
    }

    bool exact = kept->by_position_only;
    uint32_t last = exact ? item->position : entry_last(item, alleles);
    added->is_wanted =
        wanted_has(kept->asked, &kept->cursor, item->chromosome, item->position, last, item->rsid);
    added->is_sampled =
        kept->samples && kept->records <= SAMPLED_RECORDS && entry_shows_rarity(item);
    kept->run_is_wanted |= added->is_wanted || added->is_sampled;
    return CAIRS_OK;
}

int catalog_join_part(catalog *whole, const catalog *part, cairs_error *error)
{
    TRY(make_room(whole, part->count, part->text.size, error));
    bool run_goes_on = whole->count && part->count &&
                       entry_place(&whole->entries[whole->count - 1]) == entry_place(part->entries);
    for (unsigned chromosome = 0; chromosome < CHROMOSOME_COUNT; chromosome++) {
        if (!(part->chromosomes >> chromosome & 1))
            continue;
        if (!run_goes_on || chromosome != part->entries[0].chromosome)
            note_order(whole, (uint8_t)chromosome, part->first_positions[chromosome]);
        whole->last_positions[chromosome] = part->last_positions[chromosome];
    }
    for (size_t i = 0; i < part->count; i++) {
        entry *added = &whole->entries[whole->count++];
        *added = part->entries[i];
        added->offset += whole->records;
        added->text += (uint32_t)whole->text.size;
    }
    buffer_append(&whole->text, part->text.bytes, part->text.size);
    whole->disordered |= part->disordered;
    whole->records += part->records;
    return CAIRS_OK;
}

size_t catalog_locus_end(const catalog *kept, size_t index)
{
    uint64_t place = entry_place(&kept->entries[index]);
    while (++index < kept->count && entry_place(&kept->entries[index]) == place)
        continue;
    return index;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *first = left;
    const entry *second = right;
    if (entry_place(first) != entry_place(second))
        return entry_place(first) < entry_place(second) ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static void gather_loci(catalog *kept)
{
    if (kept->disordered)
        qsort(kept->entries, kept->count, sizeof *kept->entries, compare_entries);
    size_t count = 0;
    for (size_t start = 0, end; start < kept->count; start = end) {
        end = catalog_locus_end(kept, start);
        bool is_wanted = false;
        for (size_t i = start; i < end; i++)
            is_wanted |= kept->entries[i].is_wanted || kept->entries[i].is_sampled;
        for (size_t i = start; is_wanted && i < end; i++)
            kept->entries[count++] = kept->entries[i];
    }
    kept->count = count;
}

/* A record that is wanted for its rsID or its length has companions that are not wanted in their
 * own right, and those were dropped unless they were next to it. */
static bool may_lack_records(const catalog *kept)
{
    wanted_cursor cursor = {0};
    for (size_t i = 0; kept->disordered && i < kept->count; i++) {
        const entry *item = &kept->entries[i];
        if (kept->disordered >> item->chromosome & 1 && item->is_wanted &&
            !wanted_has(kept->asked, &cursor, item->chromosome, item->position, item->position, 0))
            return true;
    }
    return false;
}

static int list_again(catalog *kept, catalog_lister list, void *context, cairs_error *error)
{
    uint64_t *found = array_new(kept->count, sizeof *found);
    if (!found)
        return FAIL_MEMORY(error);
    size_t count = 0;
    for (size_t i = 0; i < kept->count; i++)
        if (kept->entries[i].is_wanted)
            found[count++] = entry_place(&kept->entries[i]);
    const wanted *asked = kept->asked;
    wanted loci = {.lists = {{found, count}}};
    catalog_start_part(
        kept, &(catalog){.asked = &loci, .by_position_only = true, .samples = kept->samples});
    int status = list(context, kept, error);
    if (status == CAIRS_OK)
        gather_loci(kept);
    kept->asked = asked;
    free(found);
    return status;
}

int catalog_build(catalog *kept, const wanted *asked, catalog_lister list, void *context,
                  reader *self, cairs_error *error)
{
    enum { MOST_EXPECTED = 1 << 17 };
    *kept = (catalog){.asked = asked, .samples = self->people.count <= FEW_PEOPLE};
    /* Growing into this room would copy the entries. */
    size_t expected = asked->lists[0].count + asked->lists[1].count;
    TRY(make_room(kept, (expected < MOST_EXPECTED ? expected : MOST_EXPECTED) + 64, 0, error));
    TRY(list(context, kept, error));
    gather_loci(kept);
    if (may_lack_records(kept))
        TRY(list_again(kept, list, context, error));
    self->facts.records += kept->records;
    self->facts.chromosomes |= kept->chromosomes;
    return CAIRS_OK;
}

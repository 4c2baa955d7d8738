/* Saves a tally as a piece. */
#include "base/number.h"
#include "score/piece_layout.h"

bool is_piece(const source *input)
{
    return input && archive_is(input->head, PIECE_KIND);
}

int piece_checksum_scores(uint64_t *checksum, const scoreset *set, cairs_error *error)
{
    archive *held;
    TRY(archive_new(&held, "scores", 1, error));
    int status = scoreset_store(set, held, error);
    *checksum = status == CAIRS_OK ? archive_checksum(held) : 0;
    archive_free(held);
    return status;
}

void piece_describe_rules(buffer *text, const rules *asked)
{
    buffer_printf(text, "absent-is-reference %d\nmale-x %d\nfasta %d\nfill %d\npiece-share %d\n",
                  asked->absent_is_reference, asked->male_x_once, asked->fasta != NULL,
                  asked->fills_with_mean, asked->piece_takes_share);
    buffer_printf(text, "min-imputation-quality %s\n", NUMBER_TEXT(asked->quality_floor, 15));
    for (const option *declared = READER_OPTIONS; declared->name; declared++) {
        const char *value = setting_text(asked->chosen, declared->name);
        if (declared->kind != OPTION_TEXT && declared->kind != OPTION_TABLE)
            buffer_printf(text, "%s %s\n", declared->name, value ? value : "");
    }
}

/* A line for each option that this piece was given but that only the merge can apply. */
static int add_postponed(archive *held, const rules *asked, cairs_error *error)
{
    static const char *const NAMES[] = {"ambiguous", "min-coverage", "sex"};
    buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (setting_count(asked->chosen, NAMES[i]))
            buffer_printf(&text, "%s\n", NAMES[i]);
    int status = text.failed ? FAIL_MEMORY(error) : CAIRS_OK;
    if (status == CAIRS_OK && text.size)
        status = archive_add_copy(held, "postponed", text.bytes, text.size, error);
    buffer_release(&text);
    return status;
}

static int add_figures(archive *held, const tally *counted, const rules *asked, cairs_error *error)
{
    const scan_facts *facts = &counted->facts;
    uint64_t figures[FIGURES] = {0,
                                 asked->piece.index,
                                 asked->piece.count,
                                 asked->batch.index,
                                 asked->batch.count,
                                 asked->absent_is_reference,
                                 asked->male_x_once,
                                 counted->build,
                                 counted->stride,
                                 facts->records,
                                 facts->chromosomes,
                                 facts->blocks,
                                 facts->sampled.rare,
                                 facts->sampled.reference,
                                 facts->decoded.rare,
                                 facts->decoded.reference,
                                 facts->from_dosages,
                                 facts->from_probabilities,
                                 facts->from_hard_calls,
                                 facts->half_calls,
                                 facts->low_quality_calls};
    TRY(piece_checksum_scores(&figures[SCORES_CHECKSUM], counted->set, error));
    TRY(archive_add_copy(held, "figures", figures, sizeof figures, error));
    buffer text = {0};
    piece_describe_rules(&text, asked);
    int status = text.failed ? FAIL_MEMORY(error)
                             : archive_add_copy(held, "rules", text.bytes, text.size, error);
    buffer_release(&text);
    return status;
}

static int add_if_any(archive *held, const char *name, const void *bytes, size_t size,
                      cairs_error *error)
{
    return bytes && size ? archive_add(held, name, bytes, size, error) : CAIRS_OK;
}

static int add_sections(archive *held, const part *files, const rules *asked, cairs_error *error)
{
    const tally *counted = files->counted;
    size_t sites = counted->set->site_count;
    char name[SECTION_NAME_SIZE];
    TRY(add_figures(held, counted, asked, error));
    TRY(add_postponed(held, asked, error));
    uint64_t warnings[WARNINGS] = {counted->facts.without_calls, counted->sex_conflicts};
    if (warnings[WITHOUT_CALLS] || warnings[SEX_CONFLICTS])
        TRY(archive_add_copy(held, "warnings", warnings, sizeof warnings, error));
    TRY(add_if_any(held, "people", files->people.text.bytes, files->people.text.size, error));
    TRY(add_if_any(held, "families", files->families.bytes, files->families.size, error));
    TRY(add_if_any(held, "sexes", files->sexes, files->people.count, error));
    TRY(add_if_any(held, "references", counted->references, sites, error));
    for (size_t list = 0; list < SITE_BUILDS; list++) {
        size_t count = counted->set->lists[list].count ? sites : 0;
        TRY(add_if_any(held, section_name(name, "states", list),
                       (const void *)counted->states[list], count, error));
        TRY(add_if_any(held, section_name(name, "qualities", list), counted->qualities[list],
                       count * sizeof(uint16_t), error));
    }
    for (size_t i = 0; i < (size_t)BUCKETS * SUM_KINDS; i++)
        TRY(add_if_any(held, section_name(name, "sums", i),
                       counted->buckets[i / SUM_KINDS].sums[i % SUM_KINDS],
                       tally_sum_count(counted, i % SUM_KINDS) * sizeof(int64_t), error));
    return CAIRS_OK;
}

int piece_save(const part *files, const rules *asked, cairs_error *error)
{
    archive *held;
    tally_carry(files->counted);
    TRY(archive_new(&held, PIECE_KIND, PIECE_VERSION, error));
    int status = add_sections(held, files, asked, error);
    if (status == CAIRS_OK)
        status = archive_save(held, asked->piece_path, error);
    archive_free(held);
    return status;
}

#include "score/weights_columns.h"

#include "base/number.h"

void metadata_read_line(metadata *known, span line)
{
    span value = cell_unwrap(line);
    span key = span_trim(span_cut(&value, '='));
    while (value.size && strchr(",;\"\t ", value.bytes[value.size - 1]))
        value.size--;
    value = span_trim(value);
    key = span_skip(key, span_starts_with(key, "\"") ? 1 : 0);
    if (name_is(key, "pgsid", NULL) || name_is(key, "omicspredid", NULL))
        known->identifier = value;
    else if (name_is(key, "license", NULL))
        known->licence = value;
    else if (name_is(key, "genomebuild", NULL) || name_is(key, "originalgenomebuild", NULL))
        known->build = value;
    else if (name_is(key, "hmposbuild", NULL))
        known->harmonised_build = value;
    else if (name_is(key, "variantsnumber", NULL) || name_is(key, "numberofvariants", NULL))
        known->row_count = value;
    else if (name_is(key, "weighttype", NULL))
        known->weight_type = value;
}

/* For each role, the earlier spelling wins. */
static const struct spelling {
    const char *word;
    role plays;
    genome_build build;
} SPELLINGS[] = {{"hmchr", ROLE_CHROMOSOME},
                 {"chrname", ROLE_CHROMOSOME},
                 {"chromosome", ROLE_CHROMOSOME},
                 {"chrom", ROLE_CHROMOSOME},
                 {"chr", ROLE_CHROMOSOME},
                 {"contig", ROLE_CHROMOSOME},
                 {"hmpos", ROLE_POSITION},
                 {"chrposition", ROLE_POSITION},
                 {"position", ROLE_POSITION},
                 {"pos", ROLE_POSITION},
                 {"bp", ROLE_POSITION},
                 {"positionhg19", ROLE_POSITION, BUILD_GRCH37},
                 {"positionhg38", ROLE_POSITION, BUILD_GRCH38},
                 {"posgrch37", ROLE_POSITION, BUILD_GRCH37},
                 {"posgrch38", ROLE_POSITION, BUILD_GRCH38},
                 {"hmrsid", ROLE_RSID},
                 {"rsid", ROLE_AUTHOR_RSID},
                 {"snp", ROLE_AUTHOR_RSID},
                 {"id", ROLE_AUTHOR_RSID},
                 {"effectallele", ROLE_EFFECT},
                 {"ea", ROLE_EFFECT},
                 {"otherallele", ROLE_OTHER},
                 {"referenceallele", ROLE_OTHER},
                 {"noneffectallele", ROLE_OTHER},
                 {"oa", ROLE_OTHER},
                 {"nea", ROLE_OTHER},
                 {"hminferotherallele", ROLE_INFERRED_OTHER},
                 {"ref", ROLE_REFERENCE},
                 {"a1", ROLE_FIRST},
                 {"alt", ROLE_SECOND},
                 {"a2", ROLE_SECOND},
                 {"allelefrequencyeffect", ROLE_FREQUENCY},
                 {"effectallelefrequency", ROLE_FREQUENCY},
                 {"eaf", ROLE_FREQUENCY},
                 {"isdominant", ROLE_DOMINANT},
                 {"isrecessive", ROLE_RECESSIVE},
                 {"dosage0weight", ROLE_NO_COPIES},
                 {"dosage1weight", ROLE_ONE_COPY},
                 {"dosage2weight", ROLE_TWO_COPIES},
                 {"ishaplotype", ROLE_HAPLOTYPE},
                 {"isdiplotype", ROLE_DIPLOTYPE},
                 {"isinteraction", ROLE_INTERACTION},
                 {"inclusioncriteria", ROLE_CONDITION}};

static size_t find_spelling(span name)
{
    size_t index = 0;
    while (index < COUNT_OF(SPELLINGS) && !name_is(name, SPELLINGS[index].word, NULL))
        index++;
    return index;
}

bool is_column_line(span line)
{
    bool has_tabs = memchr(line.bytes, '\t', line.size);
    while (has_tabs && line.size) {
        size_t index = find_spelling(cell_unwrap(span_cut(&line, '\t')));
        if (index < COUNT_OF(SPELLINGS) &&
            (SPELLINGS[index].plays == ROLE_EFFECT || SPELLINGS[index].plays == ROLE_FIRST))
            return true;
    }
    return false;
}

static int find_roles(columns *out, span line, cairs_error *error)
{
    size_t ranks[ROLES];
    for (size_t i = 0; i < ROLES; i++) {
        out->at[i] = out->count;
        ranks[i] = COUNT_OF(SPELLINGS);
    }
    for (size_t column = 0; line.size; column++) {
        span name = cell_unwrap(span_cut(&line, '\t'));
        size_t rank = find_spelling(name);
        if (rank == COUNT_OF(SPELLINGS))
            continue;
        role plays = SPELLINGS[rank].plays;
        if (rank == ranks[plays])
            return FAIL(error, CAIRS_ERROR_FORMAT, "two columns are named %.*s", SPAN_PRINT(name));
        if (rank < ranks[plays]) {
            ranks[plays] = rank;
            out->at[plays] = column;
        }
    }
    if (ranks[ROLE_POSITION] < COUNT_OF(SPELLINGS)) {
        out->build = SPELLINGS[ranks[ROLE_POSITION]].build;
        out->is_harmonised = strcmp(SPELLINGS[ranks[ROLE_POSITION]].word, "hmpos") == 0;
    }
    return CAIRS_OK;
}

static int add_score(columns *out, size_t column, span name, scoreset_builder *builder,
                     cairs_error *error)
{
    buffer text = {0};
    buffer_append(&text, name.bytes, name.size);
    int status = text.failed ? FAIL_MEMORY(error)
                             : scoreset_add_score(builder, text.bytes, SCORE_FILLED, error);
    buffer_release(&text);
    out->weights[out->score_count++] = column;
    return status;
}

static int find_scores(columns *out, span line, span name, scoreset_builder *builder,
                       cairs_error *error)
{
    size_t loosely_named = out->count;
    for (size_t column = 0; line.size; column++) {
        span title = cell_unwrap(span_cut(&line, '\t'));
        span label;
        uint64_t number;
        if (name_is(title, "effectweight", &label))
            TRY(add_score(out, column, label.size ? label : name, builder, error));
        else if (name_is(title, "pgs", &label) && label.size == 6 &&
                 number_parse_unsigned(label, &number))
            TRY(add_score(out, column, title, builder, error));
        else if (name_is(title, "weight", NULL) ||
                 (name_is(title, "beta", NULL) && loosely_named == out->count))
            loosely_named = column;
    }
    if (out->score_count)
        return CAIRS_OK;
    if (loosely_named == out->count && out->at[ROLE_ONE_COPY] == out->count)
        return FAIL(error, CAIRS_ERROR_FORMAT, "there is no effect_weight column");
    return add_score(out, loosely_named, name, builder, error);
}

int columns_read(columns *out, span line, span name, bool by_rsid, scoreset_builder *builder,
                 cairs_error *error)
{
    out->count = 1;
    for (size_t i = 0; i < line.size; i++)
        out->count += line.bytes[i] == '\t';
    if (out->count > MOST_COLUMNS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "more than the limit of %d columns", MOST_COLUMNS);
    if (!(out->weights = array_new(out->count, sizeof *out->weights)))
        return FAIL_MEMORY(error);
    TRY(find_roles(out, line, error));
    size_t *at = out->at;
    if (at[ROLE_EFFECT] == out->count)
        at[ROLE_EFFECT] = at[ROLE_FIRST];
    if (at[ROLE_FIRST] == out->count)
        at[ROLE_FIRST] = at[ROLE_REFERENCE];
    out->by_rsid = by_rsid || at[ROLE_CHROMOSOME] == out->count || at[ROLE_POSITION] == out->count;
    if (out->by_rsid && at[ROLE_RSID] == out->count && at[ROLE_AUTHOR_RSID] == out->count)
        return FAIL(error, CAIRS_ERROR_FORMAT, "there is no rsID column%s",
                    by_rsid ? "" : ", nor chr_name and chr_position");
    out->is_plain = true;
    out->terms_per_score = 1;
    for (size_t i = ROLE_DOMINANT; i < ROLES; i++) {
        out->is_plain &= at[i] == out->count;
        if (i <= ROLE_TWO_COPIES && at[i] != out->count)
            out->terms_per_score = 3;
    }
    out->first_score = builder->set->score_names.count;
    return find_scores(out, line, name, builder, error);
}

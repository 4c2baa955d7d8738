#include "score/alleles.h"

const uint8_t BASE_BITS[256] = {['A'] = BASE_A, ['C'] = BASE_C, ['G'] = BASE_G, ['T'] = BASE_T,
                                ['a'] = BASE_A, ['c'] = BASE_C, ['g'] = BASE_G, ['t'] = BASE_T};

static const char *const SPELLINGS[16] = {"",    "A",     "C",     "A/C",    "G",   "A/G",
                                          "C/G", "A/C/G", "T",     "A/T",    "C/T", "A/C/T",
                                          "G/T", "A/G/T", "C/G/T", "A/C/G/T"};

bool is_dna(span allele)
{
    for (size_t i = 0; i < allele.size; i++)
        if (!base_of(allele.bytes[i]))
            return false;
    return allele.size > 0;
}

uint32_t alleles_trim(span *first, span *second)
{
    while (first->size > 1 && second->size > 1 &&
           to_upper(first->bytes[first->size - 1]) == to_upper(second->bytes[second->size - 1])) {
        first->size--;
        second->size--;
    }
    uint32_t shift = 0;
    for (; first->size > 1 && second->size > 1 &&
           to_upper(first->bytes[0]) == to_upper(second->bytes[0]);
         shift++) {
        *first = span_skip(*first, 1);
        *second = span_skip(*second, 1);
    }
    return shift;
}

bool alleles_encode(const site *written, uint32_t *code)
{
    uint8_t effect = single_base(written->effect);
    uint8_t others = single_base(written->other);
    for (span rest = written->other; rest.size && written->other.size > 1;) {
        uint8_t base = single_base(span_cut(&rest, '/'));
        if (!base)
            return false;
        others |= base;
    }
    if (!effect || (written->other.size && !others))
        return false;
    *code = (uint32_t)__builtin_ctz(effect) | (uint32_t)(others & ~effect) << 2;
    for (size_t build = 0; build < SITE_BUILDS; build++)
        *code |= (uint32_t)__builtin_ffs(single_base(written->references[build]))
                 << (6 + 3 * build);
    return true;
}

void alleles_append_text(buffer *text, const site *written)
{
    span parts[] = {written->effect, written->other, written->references[0],
                    written->references[1]};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t start = text->size;
        buffer_append(text, parts[i].bytes, parts[i].size);
        bool dna = is_dna(written->effect);
        for (size_t at = start; dna && at < text->size; at++)
            text->bytes[at] = to_upper(text->bytes[at]);
        buffer_append_text(text, "\t");
    }
}

void alleles_spell_code(uint32_t code, site *written)
{
    alleles coded = alleles_of_code(code);
    written->effect = span_of(SPELLINGS[coded.effect_base]);
    written->other = span_of(SPELLINGS[coded.other_bases]);
    for (size_t build = 0; build < SITE_BUILDS; build++)
        written->references[build] = span_of(SPELLINGS[coded.references[build]]);
}

void alleles_spell_text(span text, site *written)
{
    written->effect = span_cut(&text, '\t');
    written->other = span_cut(&text, '\t');
    for (size_t build = 0; build < SITE_BUILDS; build++)
        written->references[build] = span_cut(&text, '\t');
}

alleles alleles_of_site(const site *written)
{
    alleles found = {.form = SHAPE_LOOSE, .effect = written->effect, .other = written->other};
    if (is_dna(found.effect) && is_dna(found.other)) {
        found.shift = alleles_trim(&found.effect, &found.other);
        found.form = found.effect.size == 1 && found.other.size == 1 ? SHAPE_SNP : SHAPE_PAIR;
    }
    if (found.form == SHAPE_SNP) {
        found.effect_base = single_base(found.effect);
        found.other_bases = single_base(found.other) & (uint8_t)~found.effect_base;
    }
    for (size_t build = 0; build < SITE_BUILDS; build++) {
        bool snp = found.form == SHAPE_SNP;
        span reference = written->references[build];
        if (reference.size && span_equal_caseless(reference, written->effect))
            found.references[build] = snp ? found.effect_base : REFERENCE_IS_EFFECT;
        else if (reference.size && span_equal_caseless(reference, written->other))
            found.references[build] = snp ? found.other_bases : REFERENCE_IS_OTHER;
    }
    return found;
}

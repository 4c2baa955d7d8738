/* What a stored genetic result is tied to: the figures that made it, and not how a release holds
 * them, what it derives from them, or the rest of the model. Hosts keep such results for years, so
 * this calculation must never change. */
#include "ancestry/genetics.h"
#include "ancestry/panel_layout.h"
#include "base/random.h"

static void mix(uint64_t *state, uint64_t value)
{
    *state = random_bits(&(generator){*state ^ value});
}

static void mix_numbers(uint64_t *state, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (values[i] != 0)
            memcpy(&bits, &values[i], sizeof bits);
        mix(state, bits);
    }
}

static void mix_text(uint64_t *state, span text)
{
    mix(state, text.size);
    for (size_t i = 0; i < text.size; i++)
        mix(state, (uint8_t)text.bytes[i]);
}

static uint64_t site_identity(const site *spelled)
{
    uint64_t state = spelled->chromosome;
    for (size_t build = 0; build < SITE_BUILDS; build++)
        mix(&state, spelled->positions[build]);
    mix_text(&state, spelled->effect);
    mix_text(&state, spelled->other);
    return state;
}

static uint64_t figures_identity(const genetic_figures *figures, size_t pcs)
{
    size_t count = figures->score_count;
    uint64_t state = figures->form;
    for (size_t score = 0; score < count; score++) {
        mix_numbers(&state, figures->scores[score].centre, 1 + pcs);
        mix_numbers(&state, figures->scores[score].means, ANCESTRY_GROUPS);
        mix_numbers(&state, figures->scores[score].sds, ANCESTRY_GROUPS);
    }
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        mix(&state, figures->score_of[group]);
    mix_numbers(&state, figures->effects, ANCESTRY_GROUPS);
    mix_numbers(&state, figures->correlations, ANCESTRY_GROUPS * count * count);
    return state;
}

/* The identities of rows are added up, here and below, so that their order plays no part. */
static uint64_t weights_identity(const scoreset *set, size_t score_count)
{
    uint64_t total = 0;
    for (size_t index = 0; index < scoreset_site_count(set); index++)
        for (size_t i = 0; i < scoreset_term_count(set, index); i++) {
            term part = scoreset_term(set, index, i);
            if (part.score >= score_count)
                break;
            site spelled = scoreset_site(set, index);
            uint64_t state = site_identity(&spelled);
            mix_numbers(&state, spelled.frequencies, ANCESTRY_GROUPS);
            mix(&state, part.score);
            mix(&state, part.of);
            mix_numbers(&state, &part.weight, 1);
            total += state;
        }
    return total;
}

static uint64_t panel_identity(const panel *loaded)
{
    size_t pcs = loaded->shape.pcs;
    uint64_t total = 0;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        mix_numbers(&total, loaded->shape.centroids[group], pcs);
    for (size_t i = 0; i < loaded->cluster_count; i++) {
        uint64_t state = loaded->clusters[i].group;
        mix_numbers(&state, loaded->clusters[i].pcs, pcs);
        total += state;
    }
    for (size_t i = 0; i < loaded->site_count; i++) {
        const panel_site *held = &loaded->sites[i];
        site spelled = panel_site_spelled(held, loaded->shape.slots);
        uint64_t state = site_identity(&spelled);
        mix_numbers(&state, (const double[]){held->frequency, held->weight}, 2);
        mix_numbers(&state, loaded->loadings + i * pcs, pcs);
        total += state;
    }
    return total;
}

uint64_t genetics_find_identity(const genetics *half)
{
    const genetic_figures *figures = genetics_figures(half);
    const panel *loaded = genetics_panel(half);
    uint64_t state = figures_identity(figures, loaded ? loaded->shape.pcs : 0);
    if (loaded) {
        mix(&state, panel_identity(loaded));
        mix(&state, weights_identity(genetics_scores(half), figures->score_count));
    }
    return state;
}

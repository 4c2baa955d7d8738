/* Making, checking and storing the genetic half of a model. */
#include "ancestry/genetics.h"

#include "ancestry/panel_layout.h"
#include "score/layout.h"
#include "stats/linear.h"

#include <math.h>
#include <stdlib.h>

static const char FIGURES_SECTION[] = "genetics/figures";
static const char IDENTITY_SECTION[] = "genetics/identity";

/* A packed model holds these as they are. Only the figures have padding, after `form`. */
_Static_assert(sizeof(genetic_figures) == 1936 && offsetof(genetic_figures, score_count) == 8 &&
                   sizeof(genetics_form) == 4 && sizeof(stored_site) == 20 &&
                   sizeof(panel_site) == 40 && sizeof(panel_cluster) == 88 &&
                   sizeof(panel_shape) == 2008,
               "changing these needs a new MODEL_FORMAT, and a reader for the old one");

struct genetics {
    genetic_figures figures;
    panel *ancestry;
    scoreset *set;
    uint64_t identity;
};

void genetics_free(genetics *half)
{
    if (!half)
        return;
    panel_free(half->ancestry);
    scoreset_free(half->set);
    free(half);
}

const genetic_figures *genetics_figures(const genetics *half)
{
    return &half->figures;
}

uint64_t genetics_identity(const genetics *half)
{
    return half->identity;
}

const panel *genetics_panel(const genetics *half)
{
    return half->ancestry;
}

const scoreset *genetics_scores(const genetics *half)
{
    return half->set;
}

static int check_correlations(const double *matrix, size_t count, size_t group, cairs_error *error)
{
    double factor[ANCESTRY_GROUPS * ANCESTRY_GROUPS];
    bool sound = true;
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column < count; column++) {
            double value = matrix[row * count + column];
            sound &= fabs(value - (row == column ? 1 : matrix[column * count + row])) < 1e-9;
            /* The ridge lets through scores that are equal, and correlations that were rounded. */
            factor[row * count + column] = value + (row == column ? 0.01 : 0);
        }
    if (!sound || cholesky_factor(factor, count) < count)
        return FAIL(error, CAIRS_ERROR_DATA, "the scores' correlations in %s are not possible",
                    GROUP_NAMES[group]);
    return CAIRS_OK;
}

static bool is_modest(double value)
{
    return fabs(value) < 1e100;
}

static int check_group(const genetic_figures *figures, size_t group, cairs_error *error)
{
    size_t count = figures->score_count;
    const char *name = GROUP_NAMES[group];
    if (figures->score_of[group] >= count)
        return FAIL(error, CAIRS_ERROR_DATA, "%s has no score", name);
    if (!(fabs(figures->effects[group]) <= 5) || figures->effects[group] == 0)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the effect in %s must be a log ratio per SD, from -5 to 5 and not 0", name);
    for (size_t score = 0; score < count; score++) {
        const score_figures *own = &figures->scores[score];
        if (!(own->sds[group] > 1e-100) || !is_modest(own->sds[group]) ||
            !is_modest(own->means[group]))
            return FAIL(error, CAIRS_ERROR_DATA, "a score needs a mean and an SD above 0 in %s",
                        name);
    }
    return check_correlations(figures->correlations + group * count * count, count, group, error);
}

static int check_figures(const genetic_figures *figures, cairs_error *error)
{
    size_t most = figures->form == FORM_CAPRS ? ANCESTRY_GROUPS : figures->form == FORM_GPSMULT;
    if (figures->score_count < 1 || figures->score_count > most)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the caprs form has one to five scores, and the gpsmult form has one");
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        TRY(check_group(figures, group, error));
    for (size_t score = 0; score < figures->score_count; score++)
        for (size_t i = 0; i <= MOST_PCS; i++)
            if (!is_modest(figures->scores[score].centre[i]))
                return FAIL(error, CAIRS_ERROR_DATA, "a score's centre is missing");
    return CAIRS_OK;
}

/* What is not used stays zero, so that equal models have equal bytes and checksums. */
static void copy_figures(genetic_figures *copy, const genetic_figures *given, size_t pcs)
{
    size_t count = given->score_count <= ANCESTRY_GROUPS ? given->score_count : 0;
    copy->form = given->form;
    copy->score_count = count;
    memcpy(copy->score_of, given->score_of, sizeof copy->score_of);
    memcpy(copy->effects, given->effects, sizeof copy->effects);
    for (size_t i = 0; i < ANCESTRY_GROUPS * count * count; i++)
        copy->correlations[i] = count == 1 ? 1 : given->correlations[i];
    for (size_t score = 0; score < count; score++) {
        score_figures *own = &copy->scores[score];
        memcpy(own->centre, given->scores[score].centre, (1 + pcs) * sizeof *own->centre);
        memcpy(own->sds, given->scores[score].sds, sizeof own->sds);
        if (given->form == FORM_GPSMULT)
            memcpy(own->means, given->scores[score].means, sizeof own->means);
    }
}

static int check_scores(const scoreset *scores, size_t count, cairs_error *error)
{
    bool fillable = scoreset_frequency_groups(scores) == ANCESTRY_GROUPS;
    bool used[ANCESTRY_GROUPS] = {0};
    if (scoreset_score_count(scores) != count)
        return FAIL(error, CAIRS_ERROR_DATA, "there are figures for %zu scores and weights for %zu",
                    count, scoreset_score_count(scores));
    for (size_t index = 0; fillable && index < scoreset_site_count(scores); index++) {
        site held = scoreset_site(scores, index);
        fillable = !held.excluded;
        for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
            fillable &= !isnan(held.frequencies[group]);
        for (size_t i = 0; i < scoreset_term_count(scores, index); i++) {
            term part = scoreset_term(scores, index, i);
            used[part.score] |= part.weight != 0 && part.of != FEATURE_CALLED;
        }
    }
    if (!fillable)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "every site of a model needs a position and a frequency in each group");
    for (size_t score = 0; score < count; score++)
        if (!used[score])
            return FAIL(error, CAIRS_ERROR_DATA, "the score %s has no weights",
                        scoreset_score_name(scores, score));
    return CAIRS_OK;
}

static int hand_over(genetics **out, genetics *half, int status)
{
    *out = status == CAIRS_OK ? half : NULL;
    if (status != CAIRS_OK)
        genetics_free(half);
    return status;
}

static int assemble(genetics *half, const genetic_figures *figures, const panel *loaded,
                    const scoreset *scores, const job *work, cairs_error *error)
{
    if (!loaded != !scores)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "weights and an ancestry panel come together");
    copy_figures(&half->figures, figures, loaded ? loaded->shape.pcs : 0);
    TRY(check_figures(&half->figures, error));
    if (loaded) {
        TRY(check_scores(scores, figures->score_count, error));
        TRY(panel_copy(&half->ancestry, loaded, error));
        TRY(projection_set(&half->set, loaded, scores, work, error));
    }
    half->identity = genetics_find_identity(half);
    return CAIRS_OK;
}

int genetics_new(genetics **out, const genetic_figures *figures, const panel *loaded,
                 const scoreset *scores, const job *work, cairs_error *error)
{
    genetics *half = array_new(1, sizeof *half);
    return hand_over(out, half,
                     half ? assemble(half, figures, loaded, scores, work, error)
                          : FAIL_MEMORY(error));
}

int genetics_store(const genetics *half, archive *held, cairs_error *error)
{
    TRY(archive_add(held, FIGURES_SECTION, &half->figures, sizeof half->figures, error));
    TRY(archive_add(held, IDENTITY_SECTION, &half->identity, sizeof half->identity, error));
    if (!half->ancestry)
        return CAIRS_OK;
    TRY(panel_store(half->ancestry, held, error));
    return scoreset_store(half->set, held, error);
}

static int restore_parts(genetics *half, const archive *held, const job *work, cairs_error *error)
{
    span figures = archive_section(held, FIGURES_SECTION);
    span identity = archive_section(held, IDENTITY_SECTION);
    if (figures.size != sizeof half->figures || identity.size != sizeof half->identity)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the model's genetic figures are damaged");
    memcpy(&half->figures, figures.bytes, figures.size);
    memcpy(&half->identity, identity.bytes, identity.size);
    TRY(check_figures(&half->figures, error));
    TRY(panel_restore(&half->ancestry, held, error));
    if (!half->ancestry)
        return CAIRS_OK;
    TRY(scoreset_restore(&half->set, held, work, error));
    size_t count = half->figures.score_count;
    bool fits = scoreset_frequency_groups(half->set) == ANCESTRY_GROUPS &&
                scoreset_score_count(half->set) ==
                    count + projection_score_count(half->ancestry->shape.pcs);
    for (size_t score = 0; fits && score < count; score++)
        fits = score_is_filled(half->set, score);
    return fits ? CAIRS_OK
                : FAIL(error, CAIRS_ERROR_FORMAT, "the model's scores do not fit its figures");
}

int genetics_restore(genetics **out, const archive *held, const job *work, cairs_error *error)
{
    genetics *half = array_new(1, sizeof *half);
    return hand_over(out, half, half ? restore_parts(half, held, work, error) : FAIL_MEMORY(error));
}

/* ---- Mixing ---- */

static int mix_site(scoreset_builder *builder, const scoreset *candidates, size_t index,
                    size_t count, const double *mixing, cairs_error *error)
{
    bool added = false;
    for (size_t score = 0; score < count; score++) {
        const double *shares = mixing + score * scoreset_score_count(candidates);
        double weights[FEATURE_CALLED + 1] = {0};
        for (size_t i = 0; i < scoreset_term_count(candidates, index); i++) {
            term part = scoreset_term(candidates, index, i);
            weights[part.of] += shares[part.score] * part.weight;
        }
        for (feature of = FEATURE_COPIES; of <= FEATURE_CALLED; of++) {
            if (weights[of] == 0)
                continue;
            if (!added) {
                site written = model_site(candidates, index, BOTH_SLOTS);
                TRY(scoreset_add_site(builder, &written, error));
                added = true;
            }
            TRY(scoreset_add_term(builder, score, of, weights[of], error));
        }
    }
    return CAIRS_OK;
}

int scores_mix(scoreset **out, const scoreset *candidates, size_t count,
               const char *const *score_names, const double *mixing, const job *work,
               cairs_error *error)
{
    scoreset_builder *builder = NULL;
    int status = model_set_begin(&builder, scoreset_slots(candidates), error);
    for (size_t score = 0; status == CAIRS_OK && score < count; score++)
        status = scoreset_add_score(builder, score_names[score], SCORE_FILLED, error);
    for (size_t index = 0; status == CAIRS_OK && index < scoreset_site_count(candidates); index++)
        status = mix_site(builder, candidates, index, count, mixing, error);
    return model_set_finish(out, builder, status, work, error);
}

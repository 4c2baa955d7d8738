#include "score/cohort.h"

#include <stdlib.h>

int cohort_take_part(cohort *everyone, part *files, cairs_error *error)
{
    if (!ARRAY_RESERVE(everyone->parts, everyone->part_capacity, everyone->part_count + 1)) {
        part_free(files);
        return FAIL_MEMORY(error);
    }
    everyone->parts[everyone->part_count++] = files;
    return CAIRS_OK;
}

void part_free(part *files)
{
    if (!files)
        return;
    tally_free(files->counted);
    names_release(&files->people);
    buffer_release(&files->families);
    free(files->sexes);
    free(files);
}

static bool gather_people(cohort *everyone)
{
    bool has_families = false;
    for (size_t i = 0; i < everyone->part_count; i++)
        has_families |= everyone->parts[i]->families.size > 0;
    if (everyone->part_count == 1) {
        part *only = everyone->parts[0];
        buffer_append(&everyone->families, only->families.bytes, only->families.size);
        return names_share(&everyone->people, &only->people) && !everyone->families.failed;
    }
    for (size_t i = 0; i < everyone->part_count; i++) {
        const part *files = everyone->parts[i];
        span families = {files->families.size ? files->families.bytes : "", files->families.size};
        for (size_t person = 0; person < files->people.count; person++) {
            span family = span_cut(&families, '\0');
            size_t count = everyone->people.count;
            size_t number = names_add(&everyone->people, names_at(&files->people, person));
            if (number == NOT_FOUND)
                return false;
            if (number == count && has_families)
                buffer_append(&everyone->families, family.size ? family.bytes : "0",
                              family.size ? family.size + 1 : 2);
        }
    }
    return !everyone->families.failed;
}

static size_t find_person(const cohort *everyone, const part *files, size_t person)
{
    return everyone->part_count == 1
               ? person
               : names_find(&everyone->people, names_at(&files->people, person));
}

static bool gather_sexes(cohort *everyone, const person_list *stated)
{
    if (!(everyone->sexes = array_new(everyone->people.count, 1)))
        return false;
    for (size_t i = 0; i < everyone->part_count; i++) {
        const part *files = everyone->parts[i];
        for (size_t person = 0; files->sexes && person < files->people.count; person++)
            if (files->sexes[person])
                everyone->sexes[find_person(everyone, files, person)] = files->sexes[person];
    }
    for (size_t i = 0; i < stated->people.count; i++) {
        size_t person = names_find(&everyone->people, names_at(&stated->people, i));
        uint8_t sex = (uint8_t)stated->sexes.bytes[i];
        if (person == NOT_FOUND)
            continue;
        everyone->sex_changes += everyone->sexes[person] && everyone->sexes[person] != sex;
        everyone->sexes[person] = sex;
    }
    return true;
}

/* Adds the circle of those in circle `from` who are in one more part; or, with NOT_FOUND, the
 * first. */
static bool branch(cohort *everyone, size_t from, size_t part_index)
{
    if (!ARRAY_RESERVE(everyone->circles, everyone->circle_capacity, everyone->circle_count + 1))
        return false;
    circle *added = &everyone->circles[everyone->circle_count++];
    size_t count = from == NOT_FOUND ? 0 : everyone->circles[from].part_count + 1;
    *added = (circle){array_new(count, sizeof *added->parts), count};
    for (size_t i = 0; added->parts && i < count; i++)
        added->parts[i] = i + 1 < count ? everyone->circles[from].parts[i] : part_index;
    return added->parts;
}

/* Each part splits the circles that it cuts across. While it does, a circle's first_member is its
 * newest branch. */
static bool split_circles(cohort *everyone, uint32_t *circle_of)
{
    if (!branch(everyone, NOT_FOUND, 0))
        return false;
    for (size_t i = 0; i < everyone->part_count; i++) {
        size_t first_new = everyone->circle_count;
        for (size_t person = 0; person < everyone->parts[i]->people.count; person++) {
            uint32_t *own = &circle_of[find_person(everyone, everyone->parts[i], person)];
            if (everyone->circles[*own].first_member < first_new) {
                everyone->circles[*own].first_member = everyone->circle_count;
                if (!branch(everyone, *own, i))
                    return false;
            }
            *own = (uint32_t)everyone->circles[*own].first_member;
        }
    }
    return true;
}

/* Lists each circle's members, and drops the circles that everyone has left. */
static void seat_members(cohort *everyone, const uint32_t *circle_of)
{
    for (size_t person = 0; person < everyone->people.count; person++)
        everyone->circles[circle_of[person]].member_count++;
    for (size_t i = 0, seated = 0; i < everyone->circle_count; i++)
        everyone->circles[i].first_member = seated += everyone->circles[i].member_count;
    for (size_t person = everyone->people.count; person-- > 0;)
        everyone->members[--everyone->circles[circle_of[person]].first_member] = (uint32_t)person;
    size_t kept = 0;
    for (size_t i = 0; i < everyone->circle_count; i++) {
        circle found = everyone->circles[i];
        for (size_t j = 0; found.member_count && j < found.part_count; j++)
            everyone->parts[found.parts[j]]->circles_left++;
        if (found.member_count)
            everyone->circles[kept++] = found;
        else
            free(found.parts);
    }
    everyone->circle_count = kept;
}

int cohort_arrange(cohort *everyone, const rules *asked, cairs_error *error)
{
    if (!gather_people(everyone) || !gather_sexes(everyone, &asked->sexes))
        return FAIL_MEMORY(error);
    uint32_t *circle_of = array_new(everyone->people.count, sizeof *circle_of);
    everyone->members = array_new(everyone->people.count, sizeof *everyone->members);
    bool fine = circle_of && everyone->members && split_circles(everyone, circle_of);
    if (fine)
        seat_members(everyone, circle_of);
    free(circle_of);
    return fine ? CAIRS_OK : FAIL_MEMORY(error);
}

void cohort_release(cohort *everyone)
{
    for (size_t i = 0; i < everyone->part_count; i++)
        part_free(everyone->parts[i]);
    for (size_t i = 0; i < everyone->circle_count; i++)
        free(everyone->circles[i].parts);
    free((void *)everyone->parts);
    free(everyone->references);
    names_release(&everyone->people);
    buffer_release(&everyone->families);
    free(everyone->sexes);
    free(everyone->circles);
    free(everyone->members);
}

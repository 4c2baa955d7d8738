#include "score/files.h"

#include "score/pass.h"
#include "score/piece.h"
#include "score/placement.h"

#include <stdlib.h>

/* Later files are closed until their turn, so that thousands of them do not use up descriptors. */
enum { MOST_OPEN = 24 };

typedef struct file {
    reader *opened;
    size_t part_index; /* NOT_FOUND if nobody in it is kept */
} file;

struct file_set {
    cohort *everyone;
    const scoreset *set;
    const rules *asked;
    const cairs_genotypes *genotypes;
    genome_build build; /* as stated, or as the FASTA file has it */
    file *files;
    size_t count;
    names formats;
    names listed[2]; /* those whom `keep` and `remove` were found to name */
};

static int open_reader(file_set *files, size_t index, source *input, cairs_error *error)
{
    if (is_piece(input)) {
        int status = FAIL(error, CAIRS_ERROR_DATA,
                          "%s is a piece, and cannot be mixed with genotype files", input->name);
        source_close(input);
        return status;
    }
    return genotypes_open_reader(&files->files[index].opened, files->genotypes, index, input,
                                 files->asked->chosen, error);
}

static int reopen(file_set *files, size_t index, cairs_error *error)
{
    source *input;
    TRY(genotypes_open_source(&input, files->genotypes, index, error));
    return open_reader(files, index, input, error);
}

static bool take_everyone(part *chosen, reader *opened)
{
    buffer_append(&chosen->families, opened->families.bytes, opened->families.size);
    return names_share(&chosen->people, &opened->people) && !chosen->families.failed &&
           (!opened->sexes || (chosen->sexes = array_copy(opened->sexes, opened->people.count, 1)));
}

static bool choose_people(file_set *files, part *chosen, const reader *opened)
{
    const rules *asked = files->asked;
    span families = {opened->families.size ? opened->families.bytes : "", opened->families.size};
    buffer scratch = {0};
    bool fine = !opened->sexes || (chosen->sexes = array_new(opened->people.count, 1));
    for (size_t person = 0; fine && person < opened->people.count; person++) {
        span identifier = names_at(&opened->people, person);
        span family = span_cut(&families, '\0');
        bool kept = person_is_listed(&asked->keep, &scratch, family, identifier);
        bool removed = person_is_listed(&asked->remove, &scratch, family, identifier);
        fine = (!kept || names_add(&files->listed[0], identifier) != NOT_FOUND) &&
               (!removed || names_add(&files->listed[1], identifier) != NOT_FOUND);
        if (!fine || removed || (asked->keep.given && !kept))
            continue;
        if (opened->sexes)
            chosen->sexes[chosen->people.count] = opened->sexes[person];
        if (opened->families.size)
            buffer_append(&chosen->families, family.bytes, family.size + 1);
        fine = names_add(&chosen->people, identifier) != NOT_FOUND;
    }
    fine &= !scratch.failed && !chosen->families.failed;
    buffer_release(&scratch);
    return fine;
}

static int assign_part(file_set *files, file *one, cairs_error *error)
{
    const rules *asked = files->asked;
    cohort *everyone = files->everyone;
    if (one->opened->people.count == 0)
        return FAIL(error, CAIRS_ERROR_DATA, "%s holds no samples", one->opened->name);
    if (names_add(&files->formats, span_of(one->opened->format)) == NOT_FOUND)
        return FAIL_MEMORY(error);
    part *chosen = array_new(1, sizeof *chosen);
    if (!chosen ||
        !(asked->keep.given || asked->remove.given ? choose_people(files, chosen, one->opened)
                                                   : take_everyone(chosen, one->opened))) {
        part_free(chosen);
        return FAIL_MEMORY(error);
    }
    size_t index = 0;
    while (index < everyone->part_count &&
           !names_equal(&everyone->parts[index]->people, &chosen->people))
        index++;
    one->part_index = chosen->people.count ? index : NOT_FOUND;
    if (one->part_index == everyone->part_count)
        return cohort_take_part(everyone, chosen, error);
    part_free(chosen);
    return CAIRS_OK;
}

int files_open(file_set **out, cohort *everyone, const scoreset *set, const rules *asked,
               const cairs_genotypes *genotypes, source *first, cairs_error *error)
{
    size_t count = genotypes_count(genotypes);
    file_set *files = *out = array_new(1, sizeof *files);
    file *list = files ? array_new(count, sizeof *list) : NULL;
    if (!list) {
        source_close(first);
        return FAIL_MEMORY(error);
    }
    *files = (file_set){everyone, set, asked, genotypes, asked->build, list, count};
    for (size_t i = 0; i < count; i++) {
        file *one = &files->files[i];
        TRY(i ? reopen(files, i, error) : open_reader(files, 0, first, error));
        TRY(assign_part(files, one, error));
        if (i >= MOST_OPEN && one->opened->input && one->opened->input->seekable) {
            reader_close(one->opened);
            one->opened = NULL;
        }
    }
    if (everyone->part_count == 0)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "keep and remove leave nobody: the list's identifiers "
                    "must be those in the genotype files");
    if (asked->fasta)
        TRY(find_references(&everyone->references, &files->build, set, asked->fasta, error));
    return CAIRS_OK;
}

void files_close(file_set *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < files->count; i++)
        reader_close(files->files[i].opened);
    names_release(&files->formats);
    names_release(&files->listed[0]);
    names_release(&files->listed[1]);
    free(files->files);
    free(files);
}

void files_describe(buffer *notes, const file_set *files)
{
    buffer_printf(notes, "genotypes of %zu people, read as ", files->everyone->people.count);
    for (size_t i = 0; i < files->formats.count; i++)
        buffer_printf(notes, "%s%s", names_at(&files->formats, i).bytes,
                      i + 1 < files->formats.count ? ", " : "\n");
    const person_list *lists[] = {&files->asked->keep, &files->asked->remove};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i]->given)
            buffer_printf(notes, "%s%s lists %zu people, and names %zu in the genotypes\n",
                          files->listed[i].count < lists[i]->entries ? "warning: " : "",
                          i ? "remove" : "keep", lists[i]->entries, files->listed[i].count);
}

static int read_file(pass *reading, reader *opened, const names *people, cairs_error *error)
{
    if (names_equal(&opened->people, people))
        return pass_read(reading, opened, NULL, error);
    uint32_t *selected = array_new(people->count, sizeof *selected);
    int status = selected ? CAIRS_OK : FAIL_MEMORY(error);
    for (size_t i = 0; status == CAIRS_OK && i < people->count; i++) {
        size_t person = names_find(&opened->people, names_at(people, i));
        selected[i] = (uint32_t)person;
        if (person == NOT_FOUND || (i && person < selected[i - 1]))
            status =
                FAIL(error, CAIRS_ERROR_FILE, "%s changed while it was being read", opened->name);
    }
    if (status == CAIRS_OK)
        status = pass_read(reading, opened, selected, error);
    free(selected);
    return status;
}

static bool copy_sexes(tally *counted, const cohort *everyone)
{
    if (!(counted->sexes = array_new(counted->people->count, 1)))
        return false;
    for (size_t i = 0; i < counted->people->count; i++)
        counted->sexes[i] =
            everyone->sexes[names_find(&everyone->people, names_at(counted->people, i))];
    return true;
}

int files_read_part(file_set *files, size_t part_index, bool fills_with_mean, cairs_error *error)
{
    part *wanted_part = files->everyone->parts[part_index];
    TRY(tally_new(&wanted_part->counted, files->set, &wanted_part->people, error));
    wanted_part->counted->references = files->everyone->references;
    wanted_part->counted->build = files->build;
    if (files->asked->male_x_once && files->everyone->sexes &&
        !copy_sexes(wanted_part->counted, files->everyone))
        return FAIL_MEMORY(error);
    pass *reading;
    int status = pass_begin(&reading, wanted_part->counted, files->asked, fills_with_mean, error);
    for (size_t i = 0; status == CAIRS_OK && i < files->count; i++) {
        file *one = &files->files[i];
        if (one->part_index != part_index)
            continue;
        if (!one->opened)
            status = reopen(files, i, error);
        if (status == CAIRS_OK)
            status = read_file(reading, one->opened, &wanted_part->people, error);
        reader_close(one->opened);
        one->opened = NULL;
    }
    return pass_end(reading, status, error);
}

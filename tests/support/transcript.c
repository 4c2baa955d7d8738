#include "support/transcript.h"

#include "genotype/text_formats.h"
#include "io/stream.h"

#include <libdeflate.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct entry {
    uint64_t place;
    buffer text;
} entry;

typedef struct listener {
    size_t people;
    bool two_copies;
    pthread_mutex_t lock;
    entry *entries;
    size_t count, capacity;
} listener;

static void append_copies(buffer *text, uint32_t dosage)
{
    if (dosage == DOSAGE_MISSING || dosage % DOSAGE_ONE == 0)
        buffer_append(text, dosage == DOSAGE_MISSING ? "." : &"012"[dosage / DOSAGE_ONE], 1);
    else
        buffer_append_number(text, round(dosage * 1e5 / DOSAGE_ONE) / 1e5);
}

static void append_calls(buffer *text, const calls *found, size_t people)
{
    for (size_t person = 0; person < people; person++) {
        uint32_t dosage = found->dosages[person];
        if (found->codes) {
            uint8_t copies = found->meaning[found->codes[person / 4] >> 2 * (person % 4) & 3];
            dosage = copies == CALL_MISSING ? DOSAGE_MISSING : copies * (uint32_t)DOSAGE_ONE;
        }
        buffer_append(text, person ? "," : "=", 1);
        append_copies(text, dosage);
        if (found->has_two_copies) {
            buffer_append(text, "/", 1);
            append_copies(text, found->two_copies[person]);
        }
    }
}

static void append_site(buffer *text, const variant *record)
{
    buffer_printf(text, "%s:%u", chromosome_name(record->chromosome), record->position);
    if (record->last != record->position)
        buffer_printf(text, "-%u", record->last);
    if (record->flags & ~VARIANT_HAS_REFERENCE)
        buffer_printf(text, " %s%s%s%s", record->flags & VARIANT_CLOSED ? "C" : "",
                      record->flags & VARIANT_BLOCK ? "B" : "",
                      record->flags & VARIANT_FILTERED ? "F" : "",
                      record->flags & VARIANT_OBSERVED ? "O" : "");
    if (record->rsid)
        buffer_printf(text, " rs%u", record->rsid);
    if (!isnan(record->quality)) {
        buffer_append_text(text, " q");
        buffer_append_number(text, record->quality);
    }
}

static int listen_to(void *context, size_t worker, const locus *found, cairs_error *failure)
{
    (void)worker;
    listener *self = context;
    size_t room = (self->people + 255) / 256 * 256;
    calls copies = {.dosages = array_new(room, sizeof(uint32_t)),
                    .two_copies = self->two_copies ? array_new(room, sizeof(uint32_t)) : NULL};
    entry heard = {place_of(found->records->chromosome, found->records->position)};
    int status = CAIRS_OK;
    for (size_t i = 0; i < found->count && status == CAIRS_OK; i++) {
        const variant *record = &found->records[i];
        buffer_append_text(&heard.text, i ? " & " : "");
        append_site(&heard.text, record);
        for (uint32_t allele = 0; allele < record->allele_count && status == CAIRS_OK; allele++) {
            buffer_printf(&heard.text, " %.*s", SPAN_PRINT(record->alleles[allele]));
            status = found->decode(found->decoder, record, allele, &copies, failure);
            if (status == CAIRS_OK)
                append_calls(&heard.text, &copies, self->people);
        }
    }
    free(copies.dosages);
    free(copies.two_copies);
    pthread_mutex_lock(&self->lock);
    if (!ARRAY_RESERVE(self->entries, self->capacity, self->count + 1))
        abort();
    self->entries[self->count++] = heard;
    pthread_mutex_unlock(&self->lock);
    return status;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *one = left;
    const entry *other = right;
    if (one->place != other->place)
        return one->place < other->place ? -1 : 1;
    return strcmp(one->text.bytes, other->text.bytes);
}

static int scan_all(transcript *out, reader *opened, reading how)
{
    static const wanted EVERYTHING = {.everything = true};
    job work = {.threads = how.threads ? how.threads : 1, .cpu = how.cpu, .progress = how.progress};
    listener heard = {opened->people.count, how.two_copies, PTHREAD_MUTEX_INITIALIZER};
    scan request = {how.asked ? how.asked : &EVERYTHING, &work, true, listen_to, &heard};
    int status = opened->scan(opened, &request, &error);
    if (heard.count)
        qsort(heard.entries, heard.count, sizeof *heard.entries, compare_entries);
    for (size_t i = 0; i < heard.count; i++) {
        buffer_append_text(&out->text, i ? "\n" : "");
        buffer_append_text(&out->text, heard.entries[i].text.bytes);
        buffer_release(&heard.entries[i].text);
    }
    free(heard.entries);
    out->facts = opened->facts;
    out->build = opened->build;
    out->people = opened->people.count;
    (void)snprintf(out->format, sizeof out->format, "%s", opened->format);
    (void)snprintf(out->first_person, sizeof out->first_person, "%s",
                   out->people ? names_at(&opened->people, 0).bytes : "");
    return status;
}

typedef struct pipe_writer {
    buffer bytes;
    int ends[2];
    pthread_t thread;
} pipe_writer;

static void *fill_pipe(void *argument)
{
    pipe_writer *writer = argument;
    ssize_t written = write(writer->ends[1], writer->bytes.bytes, writer->bytes.size);
    (void)written;
    close(writer->ends[1]);
    return NULL;
}

static void open_input(source **input, const char *path, reading how, pipe_writer *writer)
{
    buffer *bytes = &writer->bytes;
    assert_ok(source_open(input, path, &error));
    if (!how.in_memory && !how.through_pipe)
        return;
    char *space = buffer_reserve(bytes, (*input)->size);
    assert_ok(source_read(*input, space, (*input)->size, &bytes->size, &error));
    source_close(*input);
    if (how.in_memory) {
        assert_ok(source_open_memory(input, path, bytes->bytes, bytes->size, &error));
        return;
    }
    char name[32];
    (void)signal(SIGPIPE, SIG_IGN);
    ck_assert(pipe(writer->ends) == 0 &&
              pthread_create(&writer->thread, NULL, fill_pipe, writer) == 0);
    (void)snprintf(name, sizeof name, "/dev/fd/%d", writer->ends[0]);
    assert_ok(source_open(input, name, &error));
    close(writer->ends[0]);
}

int transcribe(transcript *out, const char *path, reading how)
{
    static const option *const GROUPS[] = {JOB_OPTIONS, READER_OPTIONS, NULL};
    settings chosen;
    pipe_writer writer = {0};
    source *input;
    reader *opened;
    *out = (transcript){0};
    buffer_append_text(&out->text, "");
    assert_ok(settings_check(&chosen, how.options, GROUPS, &error));
    open_input(&input, path, how, &writer);
    int status = text_reader_open(&opened, input, &chosen, &error);
    if (status == CAIRS_OK) {
        status = scan_all(out, opened, how);
        reader_close(opened);
    } else {
        source_close(input);
    }
    if (how.through_pipe)
        pthread_join(writer.thread, NULL);
    buffer_release(&writer.bytes);
    return status;
}

void transcript_release(transcript *self)
{
    buffer_release(&self->text);
}

void assert_transcript(const char *path, reading how, const char *expected)
{
    transcript found;
    assert_ok(transcribe(&found, path, how));
    size_t same = 0;
    while (expected[same] && expected[same] == found.text.bytes[same])
        same++;
    size_t shown = same > 100 ? same - 100 : 0;
    ck_assert_msg(expected[same] == found.text.bytes[same], "%s gives\n%.200s\ninstead of\n%.200s",
                  path, found.text.bytes + shown, expected + shown);
    transcript_release(&found);
}

void assert_refused(const char *path, reading how, const char *words)
{
    transcript found;
    int status = transcribe(&found, path, how);
    ck_assert_msg(status != CAIRS_OK, "%s was not refused with '%s'", path, words);
    assert_contains(error.message, words);
    transcript_release(&found);
}

void append_bgzf(buffer *packed, span bytes, size_t block_size)
{
    enum { ROOM = 1 << 16 };
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(1);
    for (size_t size = 1; size; bytes = span_skip(bytes, size)) {
        size = bytes.size < block_size ? bytes.size : block_size;
        buffer_append(packed, "\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0", 16);
        char *space = buffer_reserve(packed, ROOM);
        size_t body =
            size ? libdeflate_deflate_compress(deflater, bytes.bytes, size, space + 2, ROOM - 2)
                 : 2;
        if (size == 0)
            memcpy(space + 2, (char[]){3, 0}, 2);
        memcpy(space, &(uint16_t){(uint16_t)(body + 25)}, 2);
        packed->size += 2 + body;
        buffer_append(packed, (uint32_t[]){libdeflate_crc32(0, bytes.bytes, size), (uint32_t)size},
                      8);
    }
    libdeflate_free_compressor(deflater);
}

void run_program(const char *name, ...)
{
    const char *words[16] = {name};
    va_list arguments;
    va_start(arguments, name);
    for (size_t i = 1; words[i - 1] && i < COUNT_OF(words) - 1; i++)
        words[i] = va_arg(arguments, const char *);
    va_end(arguments);
    pid_t child = fork();
    if (child == 0) {
        execvp(name, (char *const *)words);
        _exit(127);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_msg(status == 0, "%s failed or is not installed", name);
}

"""Many files as one cohort, choosing people, and pieces."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from scoring import COLUMNS

PEOPLE = [f"p{i}" for i in range(60)]
CHROMOSOMES = (1, 2, 3)


@pytest.fixture
def cohort(files):
    """Chromosome 3 alone has too few SNPs to show the strand of its ambiguous one."""
    rng = random.Random(5)
    records, rows = {}, []
    for chromosome in CHROMOSOMES:
        records[chromosome] = []
        for position in range(1, 4 if chromosome == 3 else 40):
            alt = "T" if position == 2 else "G"
            calls = rng.choices(["0/0", "0/1", "1/1", "./."], [8, 8, 4, 0.3], k=len(PEOPLE))
            records[chromosome].append([str(chromosome), str(position), "A", alt, *calls])
            rows.append(f"{chromosome} {position} {alt} A {rng.gauss(0, 1)} {rng.random()}")

    def write(name, chromosomes=CHROMOSOMES, people=range(60)):
        chosen = (record for chromosome in chromosomes for record in records[chromosome])
        lines = [" ".join([*record[:4], *(record[4 + i] for i in people)]) for record in chosen]
        return files.vcf(lines, f"{name}.vcf", [PEOPLE[i] for i in people])

    files.part = write
    files.known = files.weights(rows, f"{COLUMNS} eaf")
    files.unknown = files.weights(rows, f"{COLUMNS} unused", "u.txt")
    files.whole = write("whole")
    return files


def save(cohort, weights, name, *arguments):
    path = cohort.folder / name
    cohort.cairs("score", "-w", weights, "--save-piece", path, *arguments)
    return path


def test_files_split_by_chromosome_by_person_or_both(cohort):
    expected = cohort.rows(cohort.known, cohort.whole)
    by_chromosome = [cohort.part(f"c{c}", [c]) for c in CHROMOSOMES]
    assert cohort.rows(cohort.known, *by_chromosome) == expected
    assert cohort.rows(cohort.unknown, *by_chromosome) == cohort.rows(cohort.unknown, cohort.whole)
    singles = [cohort.part(f"one{i}", people=[i]) for i in range(60)]
    assert cohort.rows(cohort.known, *singles) == expected
    mixed = [by_chromosome[0], cohort.part("a", [2, 3], range(30))]
    mixed += [cohort.part("b", [2], range(59, 29, -1)), cohort.part("c", [3], range(30, 60))]
    assert cohort.rows(cohort.known, *mixed) == expected


def test_someone_left_out_of_a_file_lacks_its_sites(cohort):
    rows = cohort.rows(cohort.known, cohort.part("a", [1, 3]), cohort.part("b", [2], range(59)))
    assert rows[:59] == cohort.rows(cohort.known, cohort.whole)[:59]
    assert rows[59]["s_status"] == "withheld"


def test_a_chromosome_given_twice_is_refused(cohort):
    for again in (cohort.part("again", [2]), cohort.part("some", [2], range(5))):
        assert "chromosome 2 is in two files" in cohort.refusal(cohort.known, cohort.whole, again)


def test_split_records_far_apart_are_refused(files):
    people = files.vcf(["1 5 A C 0/1", "1 9 A G 0/1", "1 5 A G 0/1"])
    assert "sorting" in files.refusal(files.weights(["1 5 A C 1", "1 9 G A 1"]), people)


@pytest.mark.parametrize(
    "listed",
    [
        "p3\r\np20\r\n",
        "p3\rp20\r",
        '"p3",,\n,,\n"p20",,\n',
        "f p3\ng\tp20 0 0 1 -9\n",
        "#FID IID\nf p3\ng p20\n",
        "#IID\tFATHER\np3\tp4\np20\tp5\n",
        "sep=;\nSample ID;age\np3;1\np20;2",
        "age,Sample_ID\n1,p3\n2,p20",
    ],
)
def test_keep_and_remove(cohort, listed):
    everyone = cohort.rows(cohort.known, cohort.whole)
    people = cohort.write("people.txt", listed)
    assert cohort.rows(cohort.known, "--keep", people, cohort.whole) == [everyone[3], everyone[20]]
    others = [row for i, row in enumerate(everyone) if i not in {3, 20}]
    assert cohort.rows(cohort.known, "--remove", people, cohort.whole) == others
    nobody = cohort.write("nobody.txt", "q1\n")
    assert "leave nobody" in cohort.refusal(cohort.known, "--keep", nobody, cohort.whole)


def test_listed_people_who_are_not_there_are_counted(cohort):
    listed = cohort.write("people.txt", "p1\np2\np2\nP3\n")
    assert len(cohort.sums(cohort.known, "--remove", listed, cohort.whole)) == 58
    assert "warning: remove lists 3 people, and names 2 in the genotypes" in cohort.summary


def test_a_list_of_people_may_be_a_pipe(cohort):
    arguments = ["score", "-w", cohort.known, "--keep", "/dev/stdin", cohort.whole]
    rows = cohort.cairs.rows(*arguments, input="sample_id\np7\n")
    assert [row["sample_id"] for row in rows] == ["p7"]


def test_each_consumer_file_is_a_person_of_its_name(files):
    names = {"jane.doe.txt": "AA", "jane.roe.CSV": "AG"}
    kits = [
        files.write(name, f"rsid,chromosome,position,result\nrs1,1,5,{call}\n")
        for name, call in names.items()
    ]
    rows = files.rows(files.weights(["1 5 A G 1"]), *kits)
    assert [(row["sample_id"], row["s"]) for row in rows] == [("jane.doe", "2"), ("jane.roe", "1")]


def test_a_fam_with_old_mac_line_endings_lists_everyone(files):
    bed = files.convert(files.vcf(["1 5 A G 0/0 0/1 1/1"]), "--make-bed")
    fam = bed.with_suffix(".fam")
    fam.write_bytes(fam.read_bytes().replace(b"\n", b"\r"))
    assert files.sums(files.weights(["1 5 G A 1"]), bed) == [0, 1, 2]
    assert "genotypes of 3 people, read as PLINK bed" in files.summary


def test_memory_does_not_follow_the_size_of_the_genotypes(files):
    """Another 64 MB of records go through a pipe after the first 16."""
    start = files.vcf(["1 5 A G 0/1"]).read_bytes()
    megabyte = b"".join(b"2\t%d\t.\tA\tG\t.\t.\t.\tGT\t0/0\n" % i for i in range(10**4, 47000))
    command = [files.cairs.path, "score", "-q", "-t", "1", "-w", files.weights(["1 5 G A 1"]), "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(start)
        peaks = []
        for count in (16, 64):
            process.stdin.writelines([megabyte] * count)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]))
        assert b"p0\t1\t1\tok" in process.communicate()[0]
    assert peaks[1] - peaks[0] < 2000


def test_pieces_merge_into_the_bits_of_one_run(cohort):
    for weights in (cohort.known, cohort.unknown):
        expected = cohort.cairs("score", "-w", weights, cohort.whole).stdout
        assert "\tok\t" in expected
        by_file = [
            save(cohort, weights, f"f{c}", "--piece", f"{c}/3", cohort.part("c", [c]))
            for c in CHROMOSOMES
        ]
        assert cohort.cairs("merge", "-w", weights, *reversed(by_file)).stdout == expected
        by_range = [
            save(cohort, weights, f"r{k}", "--piece", f"{k}/4", "--piece-share", cohort.whole)
            for k in range(1, 5)
        ]
        assert cohort.cairs("merge", "-w", weights, *by_range).stdout == expected


def test_pieces_split_by_person(cohort):
    batches = {
        "1/2": cohort.part("a", people=range(55)),
        "2/2": cohort.part("b", people=range(55, 60)),
    }
    pieces = [
        save(cohort, cohort.known, path.stem, "--piece", "1/1", "--batch", batch, path)
        for batch, path in batches.items()
    ]
    merged = cohort.cairs.rows("merge", "-w", cohort.known, *pieces)
    assert merged == cohort.rows(cohort.known, cohort.whole)
    assert "of batch 2/2 is missing" in cohort.refusal(cohort.known, pieces[0])
    again = save(cohort, cohort.known, "again", "--piece", "1/1", "--batch", "2/2", batches["1/2"])
    assert "people in common" in cohort.refusal(cohort.known, pieces[0], again)
    options = ["--save-piece", cohort.folder / "never", "--piece", "1/1", "--batch", "1/2"]
    assert "split by person" in cohort.refusal(cohort.unknown, *options, batches["1/2"])
    assert not (cohort.folder / "never").exists()


def test_a_bad_piece_is_refused_by_name(cohort):
    rest = cohort.part("rest", [2, 3])
    first = save(cohort, cohort.known, "first", "--piece", "1/2", cohort.part("one", [1]))

    def refusal(name, *arguments, weights=cohort.known):
        second = save(cohort, weights, name, "--piece", "2/2", *arguments)
        return cohort.refusal(cohort.known, first, second)

    assert "piece 2/2 is missing" in cohort.refusal(cohort.known, first)
    assert "first repeats" in cohort.refusal(cohort.known, first, first)
    assert "model was made from another model" in refusal("model", rest, weights=cohort.unknown)
    assert "few is from another cohort" in refusal("few", cohort.part("x", [2, 3], range(9)))
    assert "values of min-call-quality" in refusal("floor", "--min-call-quality", 5, rest)
    assert "given twice" in refusal("overlap", cohort.whole)
    assert "is not a piece" in cohort.refusal(cohort.known, first, rest)
    sound = save(cohort, cohort.known, "damaged", "--piece", "2/2", rest)
    contents = bytearray(sound.read_bytes())
    contents[len(contents) // 2] ^= 1
    sound.write_bytes(contents)
    assert "damaged" in cohort.refusal(cohort.known, first, sound)

"""How the binary formats scale, and how little of a large file a small model reads."""

import csv
import io
import shlex
import sqlite3
import struct
from collections.abc import Iterator
from pathlib import Path

import cohorts
from cases_packed import PATIENT
from harness import CAIRS, Bench, BenchError, case, dataset, run

MOST_MEGABYTES = 256
MOST_GROWTH = 12
PEOPLE, VARIANTS = 2000, 10_000
BGEN = ["--export", "bgen-1.2", "bits=8", "ref-first", "id-paste=iid"]


def scaled(ending: str, people: int, variants: int) -> Path:
    """A cohort of this size: hard calls as bed, or imputed in any other format."""
    name = f"scaled-{people}-{variants}"
    sizes = [f"people={people}", f"variants={variants}"]
    if ending == "bed":
        return dataset(f"{name}.bed", [cohorts.SIMULATE, "bed", name, *sizes])
    vcf = cohorts.compressed_vcf(f"{name}.vcf.gz", " ".join([*sizes, "fractional=0.167"]))
    writers: dict[str, list[object]] = {
        "bcf": ["bcftools", "view", "-Ob", "-o", f"{name}.bcf", vcf],
        "pgen": ["plink2", "--vcf", vcf, "dosage=DS", "--make-pgen", "--out", name],
        "bgen": ["plink2", "--vcf", vcf, "dosage=DS", *BGEN, "--out", name],
    }
    return dataset(f"{name}.{ending}", writers[ending]) if ending in writers else vcf


@case("formats-scaling")
def scaling(bench: Bench) -> None:
    """Ten times the variants, and ten times the people, cost at most twelve times the time."""
    for ending in ("bed", "pgen", "bgen", "vcf.gz", "bcf"):
        timings = []
        for people, variants in (
            (PEOPLE, VARIANTS),
            (PEOPLE, 10 * VARIANTS),
            (10 * PEOPLE, VARIANTS),
        ):
            weights = cohorts.weights(f"scaled-weights-{variants}", variants)
            settings = ["--threads", bench.threads, "-o", "scores.tsv"]
            genotypes = scaled(ending, people, variants)
            timings.append(bench.ours([CAIRS, "score", "-w", weights, *settings, genotypes]))
        for what, timing in zip(("variants", "people"), timings[1:]):
            label = f"{ending}, 10x the {what}"
            growth = timing.seconds / timings[0].seconds
            note = f"{growth:.1f}x the time of {PEOPLE:,} x {VARIANTS:,}; at most {MOST_GROWTH}x"
            bench.report(label, timing, None, None, MOST_MEGABYTES, note)
            if growth > MOST_GROWTH:
                bench.missed.append(label)


def write_sparse_bed(folder: Path) -> None:
    """Simulate 10,000 people by 200,000 variants, and give some rows the model's sites."""
    run([cohorts.SIMULATE, "bed", "sparse", "people=10000", "variants=200000"], folder)
    listed = io.StringIO(run([CAIRS, "model", "sites", "cad"], folder))
    sites = {
        (site["chr"], site["pos_grch37"]): [site["effect_allele"], site["other_allele"]]
        for site in csv.DictReader(listed, delimiter="\t")
        if site["pos_grch37"] != "NA" and site["chr"].isdigit()
    }
    rows = [
        [chromosome, ".", "0", position, *pair] for (chromosome, position), pair in sites.items()
    ]
    others = [line.split() for line in (folder / "sparse.bim").read_text().splitlines()]
    replaced = {index * len(others) // len(rows) for index in range(len(rows))}
    rows += [row for index, row in enumerate(others) if index not in replaced]
    rows.sort(key=lambda row: (int(row[0]), int(row[3])))
    (folder / "sparse.bim").write_text("".join("\t".join(row) + "\n" for row in rows))


def index_rows(bgen: Path) -> Iterator[tuple[object, ...]]:
    """Walk a BGEN 1.2 file of biallelic variants."""
    with bgen.open("rb") as file:

        def number(form: str) -> int:
            return int(struct.unpack(form, file.read(struct.calcsize(form)))[0])

        def text(form: str) -> str:
            return file.read(number(form)).decode()

        start, _, count = number("<I") + 4, number("<I"), number("<I")
        for _ in range(count):
            file.seek(start)
            _, rsid, chromosome = text("<H"), text("<H"), text("<H")
            fields = (chromosome, number("<I"), rsid, number("<H"), text("<I"), text("<I"))
            end = number("<I") + file.tell()
            yield (*fields, start, end - start)
            start = end


def write_indexed_bgen(folder: Path, bgen: Path) -> None:
    """Give the file a second name, and an index under that name as bgenix lays it out."""
    (folder / "indexed.bgen").symlink_to(bgen)
    index = sqlite3.connect(folder / "indexed.bgen.bgi")
    with index, bgen.open("rb") as file:
        index.execute("CREATE TABLE Metadata (file_size INT, first_1000_bytes BLOB)")
        index.execute("INSERT INTO Metadata VALUES (?, ?)", (bgen.stat().st_size, file.read(1000)))
        index.execute(
            "CREATE TABLE Variant (chromosome TEXT, position INT, rsid TEXT, number_of_alleles INT,"
            " allele1 TEXT, allele2 TEXT, file_start_position INT, size_in_bytes INT, PRIMARY KEY"
            " (chromosome, position, rsid, allele1, allele2, file_start_position)) WITHOUT ROWID"
        )
        index.executemany("INSERT INTO Variant VALUES (?, ?, ?, ?, ?, ?, ?, ?)", index_rows(bgen))
    index.close()


@case("formats-bytes")
def bytes_read(bench: Bench) -> None:
    """The bytes and reads that the built-in model takes, lists and indexes included."""
    if not Path("/proc/self/io").exists():
        print("formats-bytes skipped: this system does not count a process's reads")
        return
    bed = dataset("sparse.bed", write_sparse_bed)
    source = ["plink2", "--bfile", bed.with_suffix(""), "--out", "sparse"]
    pgen = dataset("sparse.pgen", [*source, "--make-pgen"])
    bgen = dataset("sparse.bgen", [*source, *BGEN])
    indexed = dataset("indexed.bgen", lambda folder: write_indexed_bgen(folder, bgen))
    header, patient = PATIENT.splitlines()
    people = [line.split()[1] for line in bed.with_suffix(".fam").read_text().splitlines()]
    rows = [f"sample_id,{header}", *(f"{person},{patient}" for person in people)]
    (bench.scratch / "patients.csv").write_text("\n".join(rows) + "\n")
    answers = set()
    for name, path in {"bed": bed, "pgen": pgen, "BGEN": bgen, "BGEN with .bgi": indexed}.items():
        command = [CAIRS, "risk", "-m", "cad", "-p", "patients.csv", "--threads", bench.threads]
        command += ["-o", "risks.tsv", path]
        timing = bench.ours(command)
        with (bench.scratch / "risks.tsv").open() as risks:
            answers.add(tuple(row["coverage"] for row in csv.DictReader(risks, delimiter="\t")))
        # A shell's counts include those of the children that it has waited for.
        counts = run(shlex.join(map(str, command)) + "; cat /proc/$$/io; :", bench.scratch).split()
        size, reads = (int(counts[counts.index(key) + 1]) for key in ("rchar:", "syscr:"))
        whole = path.stat().st_size
        note = f"{size / 1e6:.1f} of {whole / 1e6:.0f} MB in {reads:,} reads"
        bench.report(f"built-in model, {name}", timing, None, None, MOST_MEGABYTES, note)
        if size > whole / 2:
            raise BenchError(f"{name}: read {note}")
    if len(answers) > 1 or len(set(answers.pop())) == 1:
        raise BenchError("the formats differ in people's coverage, or give none")

"""The same hard calls give the same bits through every format, as other tools write them."""

import shutil
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["plink2", "plink1.9", "bcftools"])),
    reason="needs plink2, plink1.9 and bcftools",
)

# A record's alleles, and the ALTs that a score may name and that take a copy from REF. An indel
# beside a SNP leaves the SNP's base in place.
SITES = [
    ("A G", "G", "G"),
    ("C T", "T", "T"),
    ("G T", "T", "T"),
    ("A C G", "C G", "C G"),
    ("T G C A", "G C A", "G C A"),
    ("G GTC", "GTC", "GTC"),
    ("A G *", "G", "G *"),
    ("A AT C", "C", "C"),
    ("AT GT A *", "GT", "GT *"),
    ("CTT CT C", "CT C", "CT C"),
]
HEADER = """##fileformat=VCFv4.2
##contig=<ID=1,length=249250621>
##contig=<ID=2,length=243199373>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Simulated">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""
COLUMNS = (
    "chr_name chr_position effect_allele other_allele effect_weight allelefrequency_effect "
    "is_dominant is_recessive"
)

# Each file, and how it is written from those before it. A .bed or BGEN holds split records.
WRITERS = {
    "joined.vcf.gz": "bcftools view joined.vcf -Oz -o joined.vcf.gz",
    "joined.bcf": "bcftools view joined.vcf -Ob -o joined.bcf",
    "split.vcf": "bcftools norm -m- joined.vcf -o split.vcf",
    "split.bcf": "bcftools view split.vcf -Ou -o split.bcf",
    "joined.pgen": "plink2 --vcf joined.vcf --make-pgen --out joined",
    "split.pgen": "plink2 --vcf split.vcf --make-pgen vzs --out split",
    "split.bed": "plink2 --pfile split vzs --make-bed --out split",
    "minor_first.bed": "plink1.9 --bfile split --make-bed --out minor_first",
    "v11.bgen": "plink2 --pfile split vzs --export bgen-1.1 --out v11",
    "v12.bgen": "plink2 --pfile split vzs --export bgen-1.2 bits=8 --out v12",
    "ref_first.bgen": "plink2 --pfile split vzs --export bgen-1.2 ref-first --out ref_first",
    "v13.bgen": "plink2 --pfile split vzs --export bgen-1.3 bits=3 --out v13",
}


def write(folder, command):
    limits = ["--threads", "1", "--memory", "640"] if command.startswith("plink") else []
    subprocess.run(command.split() + limits, cwd=folder, check=True, capture_output=True)


def simulate(folder, seed, people):
    """Write joined.vcf and weights.txt, and return each person's exact sum."""
    draw = np.random.default_rng(seed)
    records, rows, sums = [], [COLUMNS.split()], np.zeros(people)
    haplotypes = draw.random((people, 2))
    for index in range(300):
        alleles, scored, rivals = map(str.split, SITES[draw.integers(len(SITES))])
        place = [str(1 + index // 150), str(1000 + 50 * index)]
        if draw.random() < 0.3:
            haplotypes = draw.random((people, 2))
        shares = np.cumsum(draw.dirichlet(np.full(len(alleles), 0.4)))[:-1]
        calls = np.searchsorted(shares, haplotypes)
        missing = draw.random(people) < 0.003
        mark = draw.choice(["/", "|"])
        cells = ["./." if gap else f"{a}{mark}{b}" for (a, b), gap in zip(calls, missing)]
        records.append([*place, ".", alleles[0], ",".join(alleles[1:]), *"...", "GT", *cells])
        if draw.random() < 0.2:
            continue
        pair = draw.permutation([0, alleles.index(draw.choice(scored))])
        weight, frequency = draw.normal(), draw.uniform(0.05, 0.95)
        kind = draw.choice(3, p=[0.9, 0.05, 0.05])
        values = np.array([[0, 1, 2], [0, 1, 1], [0, 0, 1]][kind])
        expected = values @ [(1 - frequency) ** 2, 2 * frequency * (1 - frequency), frequency**2]
        taken = np.isin(calls, [alleles.index(allele) for allele in rivals])
        copies = (calls == pair[0] if pair[0] else ~taken).sum(axis=1)
        sums += weight * np.where(missing, expected, values[copies])
        named = [alleles[allele] for allele in pair]
        rows.append([*place, *named, *map(str, [weight, frequency, kind == 1, kind == 2])])
    identifiers = "\t".join(f"{person + 1:04d}" for person in range(people))
    lines = [HEADER + identifiers, *map("\t".join, records), ""]
    (folder / "joined.vcf").write_text("\n".join(lines))
    lines = ["#genome_build=GRCh37", *map("\t".join, rows), ""]
    (folder / "weights.txt").write_text("\n".join(lines))
    return sums


@pytest.mark.parametrize(("seed", "people"), [(1, 1), (2, 33), (3, 256), (4, 701)])
def test_every_format_gives_the_same_bits(cairs, tmp_path, seed, people):
    sums = simulate(tmp_path, seed, people)
    score = ["score", "-w", tmp_path / "weights.txt"]
    expected = cairs.rows(*score, tmp_path / "joined.vcf")
    np.testing.assert_allclose([float(row["weights"]) for row in expected], sums, atol=1e-6)
    assert expected[0]["sample_id"] == "0001"
    for index, (name, command) in enumerate(WRITERS.items()):
        write(tmp_path, command)
        settings = [
            "--threads",
            1 + index % 3,
            "--kernel",
            ["auto", "portable"][(index + seed) % 2],
        ]
        assert cairs.rows(*score, *settings, tmp_path / name) == expected, name

    piped = ["--sample-file", tmp_path / "v12.sample", "/dev/stdin"]
    from_pipe = cairs(*score, *piped, input=(tmp_path / "v12.bgen").read_bytes(), text=False)
    assert from_pipe.stdout.decode() == cairs(*score, tmp_path / "joined.vcf").stdout


def test_alleles_are_matched_by_text_whichever_comes_first(cairs, tmp_path):
    """Neither a .bed nor BGEN says which allele is the reference."""
    record = "1\t100\t.\tA\tG\t.\t.\t.\tGT\t1/1\t1/1\t0/1\t0/0\n"
    (tmp_path / "joined.vcf").write_text(HEADER + "a\tb\tc\td\n" + record)
    weights = tmp_path / "weights.txt"
    weights.write_text("\t".join(COLUMNS.split()[:5]) + "\n1\t100\tG\tA\t0.5\n")
    names = ["split.bed", "minor_first.bed", "v12.bgen", "ref_first.bgen"]
    for name in ["split.vcf", "split.pgen", *names]:
        write(tmp_path, WRITERS[name])
    assert (tmp_path / "split.bim").read_text().split()[4:] == ["G", "A"]
    assert (tmp_path / "minor_first.bim").read_text().split()[4:] == ["A", "G"]
    for name in names:
        rows = cairs.rows("score", "-w", weights, tmp_path / name)
        assert [float(row["weights"]) for row in rows] == [1, 1, 0.5, 0], name


def write_bed(path, position, people):
    """One variant, at which the people have 2, 1 and 0 copies of G."""
    path.write_bytes(bytes([0x6C, 0x1B, 1, 0b111000]))
    path.with_suffix(".bim").write_text(f"{position} . 0 100 G A\n")
    path.with_suffix(".fam").write_text("".join(f"{person} 0 0 0 -9\n" for person in people))
    return path


def test_identifiers_are_opaque_and_files_are_joined_by_them(cairs, tmp_path):
    weights = tmp_path / "weights.txt"
    weights.write_text("\t".join(COLUMNS.split()[:5]) + "\n1\t100\tG\tA\t1\n2\t100\tG\tA\t10\n")

    def score(first, second):
        files = write_bed(tmp_path / "1.bed", 1, first), write_bed(tmp_path / "2.bed", 2, second)
        rows = cairs.rows("score", "-w", weights, *files)
        return {row["sample_id"]: float(row["weights"]) for row in rows}

    numbers = ["0 007", "0 7", "0 7e0"]
    assert score(numbers, numbers[::-1]) == {"007": 2, "7": 11, "7e0": 20}
    families = ["f 1", "f 2", "g 1"]
    assert score(families, families[::-1]) == {"f_1": 2, "f_2": 11, "g_1": 20}

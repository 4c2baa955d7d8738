"""Finding a score's rows in the genotypes. Weights are powers of two, so a sum names its sites."""

import itertools
import subprocess

import pytest
from scoring import COLUMNS, read_table, tabbed

# Ten SNPs that show the strand and add nothing.
EVIDENCE = [f"2 {position} A G 0/0" for position in range(1, 11)]
EVIDENCE_ROWS = [f"2 {position} G A 0.001" for position in range(1, 11)]


def test_chromosome_names_and_letter_case_do_not_matter(files):
    people = files.vcf(["chr1 5 a g 0/1", "X 9 C T 1/1", "chrM 3 A C 1", "chr6_alt 5 A G 1/1"])
    weights = files.weights(["01 5 G A 1", "23 9 t c 2", "26 3 C A 8", "6_alt 5 G A 0.5"])
    assert files.sums(weights, people) == [1 + 4 + 16]
    assert sorted(files.outcomes) == ["matched"] * 3 + ["other_contig"]


def test_the_effect_allele_may_be_the_reference(files):
    people = files.vcf(["1 5 A G 0/0 0/1 1/1"])
    assert files.sums(files.weights(["1 5 A G 1"]), people) == [2, 1, 0]


def test_a_strand_is_flipped_only_with_both_alleles(files):
    people = files.vcf(["1 5 T C 0/0", "1 6 T C 0/0", "1 7 T G 1/1", "1 8 A G 0/1"])
    weights = files.weights(["1 5 A G 1", "1 6 A _ 4", "1 7 A G 16", "1 8 G _ 64"])
    assert files.sums(weights, people) == [2 + 64]
    assert files.outcomes == [
        "flipped",
        "other_strand",
        "allele_mismatch",
        "matched_effect_allele_only",
    ]


def test_inferred_other_alleles_are_candidates(files):
    people = files.vcf(["1 5 A T,G 0/2", "1 6 C G 0/1", "1 7 CA C 1/1"])
    columns = "hm_chr hm_pos effect_allele effect_weight hm_inferOtherAllele"
    weights = files.weights(["1 5 G 1 A/C", "1 6 G 2 A/T", "1 7 C 4 CA/CAA"], columns)
    assert files.sums(weights, people) == [1 + 8]


@pytest.mark.parametrize(
    ("evidence", "options", "expected"),
    [
        (EVIDENCE, [], 3),
        (EVIDENCE[:2], [], 1),
        ([*EVIDENCE[:9], "2 10 T C 0/0"], [], 1),
        (EVIDENCE[:2], ["--ambiguous", "forward"], 3),
        (EVIDENCE, ["--ambiguous", "drop"], 1),
    ],
)
def test_ambiguous_snps_follow_the_evidence(files, evidence, options, expected):
    people = files.vcf(["1 5 A T 0/1", "1 6 A C 0/1", *evidence])
    weights = files.weights(["1 5 T A 2", "1 6 C A 1", *EVIDENCE_ROWS])
    assert files.sums(weights, *options, people) == [expected]
    assert files.outcomes[0] == ("matched" if expected == 3 else "ambiguous_strand")


def test_each_score_has_its_own_strand(files):
    people = files.vcf(["1 5 A T 1/1", *EVIDENCE])
    forward = files.weights(["1 5 T A 1", *EVIDENCE_ROWS])
    reverse = [row.replace("G A", "C T") for row in EVIDENCE_ROWS]
    reverse = files.weights(["1 5 T A 1", *reverse], name="reverse.txt")
    row = files.rows(forward, "-w", reverse, people)[0]
    assert (row["s"], row["reverse"], row["reverse_status"]) == ("2", "NA", "withheld")


JOINED = ["1 5 A C,G,AT,* 0/1 1/2 2/2 0/3 0/4 0/0"]
SPLIT = [
    "1 5 A C 0/1 1/0 0/0 0/0 0/0 0/0",
    "1 5 A G 0/0 0/1 1/1 0/0 0/0 0/0",
    "1 5 A AT 0/0 0/0 0/0 0/1 0/0 0/0",
    "1 5 A * 0/0 0/0 0/0 0/0 0/1 0/0",
]


@pytest.mark.parametrize("records", [JOINED, SPLIT])
@pytest.mark.parametrize(
    ("alleles", "expected"),
    [
        ("A C", [1, 0, 0, 2, 1, 2]),  # the insertion leaves the A in place
        ("C A", [1, 1, 0, 0, 0, 0]),
        ("G A", [0, 1, 2, 0, 0, 0]),
        ("AT A", [0, 0, 0, 1, 0, 0]),
        ("A AT", [2, 2, 2, 1, 1, 2]),
    ],
)
def test_split_and_joined_records_score_alike(files, records, alleles, expected):
    assert files.sums(files.weights([f"1 5 {alleles} 1"]), files.vcf(records)) == expected


@pytest.mark.parametrize("record", ["1 10 CT C", "1 9 GCT GC", "1 10 CTTA CTA", "1 10 CTT CT,C"])
@pytest.mark.parametrize("row", ["1 10 C CT", "1 8 AGC AGCT", "1 10 CT CTT"])
def test_indels_match_however_they_are_padded(files, record, row):
    assert files.sums(files.weights([f"{row} 1"]), files.vcf([f"{record} 0/1 1/1"])) == [1, 2]


def test_a_snp_inside_a_longer_record_is_found(files):
    people = files.vcf(["1 10 CAT CGT,C 0/1 1/2"])
    assert files.sums(files.weights(["1 11 G A 1"]), people) == [1, 1]


def test_an_insertion_is_not_the_deletion_of_the_same_bases(files):
    people = files.vcf(["1 5 T TGTG 0/1", "1 5 TGTG T 0/0", "1 9 A G 0/1"])
    assert files.sums(files.weights(["1 5 TGTG T 2", "1 9 G A 1"]), people) == [1]
    assert files.outcomes[0] == "unresolved"
    stated = files.weights(["1 5 TGTG T 2 T", "1 9 G A 1 A"], f"{COLUMNS} ref")
    assert files.sums(stated, people) == [3]


def test_a_score_is_left_aligned_on_the_genome(files):
    genome = files.fasta(chr1="GGTCACACAGG")
    people = files.vcf(["1 3 TCA T 0/1", "1 11 G A 0/1"])
    weights = files.weights(["1 7 A ACA 2", "1 11 A G 1"])
    assert files.sums(weights, people) == [1]
    assert files.sums(weights, "--fasta", genome, people) == [3]


def test_rows_for_different_alleles_count_and_true_duplicates_do_not(files):
    people = files.vcf(["1 5 A G 0/1", "1 6 A G 0/1"])
    weights = files.weights(["1 5 A G 1", "1 6 G A 4", "1 5 G A 2", "1 6 G A 8"])
    assert files.sums(weights, people) == [3]
    assert files.outcomes == ["matched", "matched", "duplicate", "duplicate"]


def test_repeated_records_count_once_if_they_agree(files):
    people = files.vcf(["1 5 A G 0/1 0/1 ./.", "1 5 A G 0/1 1/1 1/1", "1 6 A G 0/0 0/0 0/0"])
    weights = files.weights(["1 5 G A 1 0.25", "1 6 G A 1 0.5"], f"{COLUMNS} eaf")
    assert files.sums(weights, people) == [1, 0.5, 2]


def test_a_score_is_the_same_alone_or_with_others(files):
    people = files.vcf(["1 5 A G 0/1", "1 6 A G ./."])
    one = files.weights(["1 5 G A 0.1 0.3", "1 6 G A 0.7 0.2"], f"{COLUMNS} eaf")
    two = files.weights(["1 5 A G 900 0.1", "1 6 G A 5 0.4"], f"{COLUMNS} eaf", "t.txt")
    assert files.sums(one, "-w", two, people) == files.sums(one, people)
    assert files.sums(one, "-w", two, people, score="t") == [pytest.approx(904, abs=1e-8)]


def test_dominant_recessive_and_per_dosage_weights(files):
    people = files.vcf([f"1 {position} A G 0/0 0/1 1/1" for position in (5, 6)])
    columns = f"{COLUMNS} is_dominant is_recessive"
    weights = files.weights(["1 5 G A 1 True False", "1 5 G A 2 _ TRUE", "1 6 A G 4 _ _"], columns)
    assert files.sums(weights, people) == [8, 1 + 4, 1 + 2]
    columns = "chr pos effect_allele other_allele dosage_0_weight dosage_1_weight dosage_2_weight"
    assert files.sums(files.weights(["1 5 G A 0.5 4 -1"], columns), people) == [0.5, 4, -1]


@pytest.mark.parametrize("copies", [1, 12])
def test_per_dosage_weights_take_the_expectation(files, copies):
    columns = "chr pos effect_allele other_allele dosage_0_weight dosage_1_weight dosage_2_weight"
    weights = files.weights(["1 5 G A 1 2 8"], columns)
    likely = files.vcf(["1 5 A G" + " 0.25,0.5,0.25" * copies], fields="GP")
    assert files.sums(weights, likely) == [0.25 + 1 + 2] * copies
    # A dosage alone is read as lying between the two nearest genotypes.
    assert (
        files.sums(weights, files.vcf(["1 5 A G" + " 1.5" * copies], fields="DS")) == [5] * copies
    )


def test_a_file_with_only_rsids(files):
    people = files.vcf(["1 5 A G 0/1 ID=rs7", "3 9 C T 1/1 ID=rs2", "3 9 C A 0/0 ID=rs2"])
    columns = "rsID effect_allele other_allele effect_weight"
    assert files.sums(
        files.weights(["rs2 T C 2", "rs7 A G 1", "rs9 A G 0.1"], columns), people
    ) == [5]
    elsewhere = files.weights(["1 77 G A 1 rs7"], f"{COLUMNS} rsID")
    assert files.sums(elsewhere, "--match-by", "rsid", people) == [1]


def test_rows_that_cannot_be_scored_count_against_coverage(files):
    columns = f"rsID {COLUMNS} is_haplotype"
    weights = files.weights(["rs1 1 5 G A 1 _", "_ _ _ DR3 _ 3 TRUE", "rs3 1 8 I D 0 _"], columns)
    people = files.vcf(["1 5 A G 0/1"])
    row = files.rows(weights, people, status=1)[0]
    assert (row["s"], row["s_status"]) == ("NA", "withheld")
    assert float(row["s_coverage"]) == pytest.approx(1 / 10)
    assert "allele DR3 (90% of the variance)" in row["s_reason"]
    files.sums(weights, people)
    assert sorted(files.outcomes) == ["composite", "matched", "not_dna"]


def test_male_x_counts_twice_unless_asked(files):
    people = files.vcf(["X 60100 A G 0/1 0/1 0/1", "X 5000000 A G 1 1/1 1"], build="GRCh37")
    rows = ["X 60100 G A 1 0.5", "X 5000000 G A 4 0.5", "X 6000000 G A 1 0.25"]
    weights = files.weights(rows, f"{COLUMNS} eaf")
    assert files.sums(weights, people) == [9.5, 9.5, 9.5]
    sexes = files.write("sex.csv", "sample_id,sex\np0,M\np1,F\n")
    assert files.sums(weights, "--male-x", 1, "--sex", sexes, people) == [5.25, 9.5, None]


def test_the_wrong_build_is_refused_or_lifted(files):
    people = files.vcf(["1 1005 A G 0/1", "1 5090 A C 1/1"], build="GRCh38")
    rows = ["1 5 G A 1", "1 211 G T 2", "1 150 G A 0.1"]
    weights = files.weights(rows, header="#genome_build=hg19\n")
    assert "is in GRCh38, but the scores' positions are in GRCh37" in files.refusal(weights, people)
    assert "GRCh37" in files.refusal(files.weights(rows, name="t"), "--build", "GRCh37", people)
    end = 248956422 - 5100
    chain = files.write(
        "lift.chain",
        "chain 1 chr1 249250621 + 0 100 chr1 248956422 + 1000 1100 1\n100\n\n"
        f"chain 1 chr1 249250621 + 200 300 chr1 248956422 - {end} {end + 100} 2\n100\n",
    )
    assert files.sums(weights, "--liftover", chain, people) == [5]
    assert files.outcomes == ["not_lifted", "matched", "matched"]


def test_a_harmonised_file_never_falls_back_to_the_authors_position(files):
    people = files.vcf(["1 5 A G 0/1 ID=rs1", "1 9 A G 0/1"])
    weights = files.weights(
        ["rs1 1 5 G A 2 _ _", "_ 1 5 G A 1 1 9"], f"rsID {COLUMNS} hm_chr hm_pos"
    )
    assert files.sums(weights, people) == [1]
    assert files.outcomes == ["no_position", "matched"]


def test_imputation_quality_is_a_floor_and_is_reported(files):
    people = files.vcf(["1 5 A G 1 INFO=R2=0.25", "1 6 A G 0.5 INFO=R2=0.75"], fields="DS")
    weights = files.weights(["1 5 G A 1", "1 6 G A 2"])
    assert float(files.rows(weights, people)[0]["s_quality"]) == pytest.approx((0.25 + 3) / 5)
    assert files.sums(weights, "--min-imputation-quality", 0.3, people) == [1]
    assert files.outcomes == ["low_imputation_quality", "matched"]


def test_an_explanation_adds_up_to_the_sum(files):
    people = files.vcf(["1 5 A G 0/0 0/1", "1 6 A G 0/0 ./.", "1 7 A G 0/0 1/1 FILTER=bad"])
    weights = files.weights(["1 5 G A 1 0.5", "1 6 G A 2 0.125", "1 7 G A 4 _"], f"{COLUMNS} eaf")
    explanation = files.folder / "why.tsv"
    attach = ["--explain", "p1", "--attachment", f"explanation={explanation}"]
    assert files.sums(weights, *attach, people)[1] == 1.5
    found = [(r["dosage"], r["dosage_from"], r["contribution"]) for r in read_table(explanation)]
    assert found == [("1", "call", "1"), ("0.25", "frequency", "0.5"), ("NA", "unfilled", "0")]
    assert "not in the genotypes" in files.refusal(weights, "--explain", "nobody", people)


@pytest.mark.parametrize(
    "records",
    [
        ["1 5 AT GT,GC,AC 0/1 0/2 1/2 0/3"],
        ["1 5 AT GT 0/1 0/0 1/0 0/0", "1 5 AT GC 0/0 0/1 0/1 0/0"],
    ],
)
def test_a_longer_substitution_carries_the_snps_allele_too(files, records):
    people = files.vcf(records)
    assert files.sums(files.weights(["1 5 G A 1"]), people) == [1, 1, 2, 0]
    assert files.sums(files.weights(["1 5 A G 1"]), people) == [1, 1, 0, 2]


@pytest.mark.parametrize(
    "writer", ["--make-bed", "--export bgen-1.2", "--export bgen-1.2 ref-first"]
)
def test_two_deletions_that_leave_one_base_are_different_variants(files, writer):
    """The base is ALT in both, though it could as well be the REF of two insertions."""
    people = files.vcf(["1 5 AT A 0/0 0/1 1/1 0/0", "1 5 ATT A 0/0 0/0 0/0 1/1"])
    assert files.sums(files.weights(["1 5 A AT 1"]), files.convert(people, writer)) == [0, 1, 2, 0]


def test_a_split_site_has_the_quality_of_its_own_record(files):
    people = files.vcf(["1 5 A C 0.25 INFO=R2=0.1", "1 5 A G 1 INFO=R2=0.9"], fields="DS")
    weights = files.weights(["1 5 A G 1"])
    assert files.sums(weights, "--min-imputation-quality", 0.3, people) == [0.75]


def test_a_lone_allele_on_the_other_strand_is_not_read_as_no_copies(files):
    """The heterozygote T/C shows that the score's A is a T here, so TT cannot be trusted."""
    calls = ["TC", "TT", *["AG"] * 10]
    weights = files.weights([f"1 {i + 1} A _ 1" for i in range(len(calls))])
    rows = [f"rs{i + 1} 1 {i + 1} {call}" for i, call in enumerate(calls)]
    kit = files.write("kit.txt", tabbed(["rsid chromosome position genotype", *rows]))
    records = ["1 1 T C,<*> 0/1", "1 2 T . 0/0", *(f"1 {i} A G,<*> 0/1" for i in range(3, 13))]
    for genotypes in (kit, files.vcf(records)):
        assert files.sums(weights, genotypes) == [10]
        assert files.outcomes[:2] == ["other_strand", "ambiguous_strand"]


def test_about_half_on_the_other_strand_is_a_warning(files):
    rows = [f"2 {i} {'G A' if i % 2 else 'C T'} 1" for i in range(1, 11)]
    assert files.sums(files.weights(rows), files.vcf(EVIDENCE)) == [0]
    assert "about half of the matches are on the other strand" in files.summary


def test_each_call_takes_its_best_field_and_they_are_counted(files):
    """The fifth GP is Phred-scaled."""
    calls = "0/0:0.5:1,1:0,0,1 0/0:.:0.5,0.25 0/0:.:.:0,0.5,0.5 0/1 1/1:.:.:90,40,0"
    people = files.vcf([f"1 5 A G {calls}"], fields="GT:DS:HDS:GP")
    weights = files.weights(["1 5 G A 1"])
    assert files.sums(weights, people) == [0.5, 0.75, 1.5, 1, 2]
    assert "2 from dosages, 1 from probabilities, 2 from GT" in files.summary
    assert files.sums(weights, "--genotype-field", "GT", people) == [0, 0, 0, 1, 2]


@pytest.mark.parametrize(
    ("header", "places"),
    [
        ("#genome_build=GRCh37\n", (45411941, 45412079)),
        ("#genome_build=hg38\n", (44908684, 44908822)),
        ("", (7, 8)),
    ],
)
def test_apoe_alleles_come_from_their_two_snps(files, header, places):
    """The people are e3/e3, e3/e4, e4/e4, e2/e3, e2/e4 and e2/e2."""
    people = files.vcf(
        [
            f"19 {places[0]} T C 0/0 0/1 1/1 0/0 0/1 0/0 ID=rs429358",
            f"19 {places[1]} C T 0/0 0/0 0/0 0/1 0/1 1/1 ID=rs7412",
        ]
    )
    rows = [
        "19 _ e2 _ -0.5 True _",
        "19 45411941;45412079 APOE_ε4 e3 4 True _",
        "_ _ e3/e4 _ 0 _ True",
    ]
    weights = files.weights(rows, f"{COLUMNS} is_haplotype is_diplotype", header=header)
    assert files.sums(weights, people) == [0, 4, 8, -0.5, 3.5, -1]
    assert files.outcomes == ["composite", "matched", "matched"]
    assert "APOE e2 is counted as rs7412 T" in files.summary


@pytest.mark.parametrize("writer", ["bcf", "--make-pgen", "--make-bed", "--export bgen-1.2"])
def test_male_x_is_the_same_in_every_format(files, writer):
    people = files.vcf(["X 60100 A G 0/1 0/1 0/1", "X 5000000 A G 1 0/1 0"], build="GRCh37")
    converted = files.convert(people, writer)
    weights = files.weights(["X 60100 G A 1", "X 5000000 G A 4"])
    assert files.sums(weights, converted) == [9, 5, 1]
    sexes = files.write("sex.csv", "sample_id,sex\np0,M\np1,F\np2,M\n")
    assert files.sums(weights, "--male-x", 1, "--sex", sexes, converted) == [5, 5, 1]
    assert "warning" not in files.summary


def test_a_sex_that_conflicts_with_the_calls_or_the_files_is_flagged(files):
    people = files.vcf(["X 5000000 A G 0/1 1/1"], build="GRCh37")
    bed = files.convert(people, "--make-bed")
    files.write("converted.fam", "0 p0 0 0 2 -9\n0 p1 0 0 1 -9\n")
    weights = files.weights(["X 5000000 G A 1"])
    assert files.sums(weights, "--male-x", 1, bed) == [1, 1]
    sexes = files.write("sex.txt", "#FID\tIID\tSEX\n0\tp0\t1\n")
    assert files.sums(weights, "--male-x", 1, "--sex", sexes, bed) == [0.5, 1]
    assert "overrules the genotype files for 1 people" in files.summary
    assert "males have 1 heterozygous calls on X" in files.summary


def test_counting_male_x_once_needs_to_know_where_a_site_is(files):
    people = files.vcf(["X 155000000 A G 1/1 ID=rs1"])
    options = ["--male-x", 1, "--sex", files.write("sex.csv", "sample_id,sex\np0,M\n"), people]
    named = files.weights(["rs1 G A 1"], "rsID effect_allele other_allele effect_weight")
    assert "needs the position of rs1" in files.refusal(named, *options)
    rows = ["X 155000000 G A 1"]
    assert "needs the scores' build" in files.refusal(files.weights(rows), *options)
    for build, copies in (("GRCh37", 2), ("GRCh38", 1)):
        weights = files.weights(rows, header=f"#genome_build={build}\n")
        assert files.sums(weights, *options) == [copies]


def test_a_substitution_that_may_restate_a_snp_is_missing_where_that_matters(files):
    """Callers that join neighbouring SNPs may list them singly too."""
    people = files.vcf(["1 5 A G 0/1 0/0 0/0 1/1 0/1", "1 5 AC GT 0/0 0/1 1/1 1/1 0/1"])
    assert files.sums(files.weights(["1 5 G A 1"]), people) == [1, 1, 2, 2, None]
    assert files.sums(files.weights(["1 5 A G 1"]), people) == [1, 1, 0, 0, None]


def test_a_filtered_substitution_does_not_take_the_snp_with_it(files):
    people = files.vcf(["1 5 A G 0/1 0/0", "1 5 AC GT 0/0 1/1 FILTER=bad"])
    assert files.sums(files.weights(["1 5 G A 1"]), people) == [1, 0]


def test_a_substitution_with_no_known_direction_is_unresolved(files):
    people = files.convert(files.vcf(["1 5 A G 0/1 0/0", "1 5 AC GT 0/0 1/1"]), "--make-bed")
    assert files.sums(files.weights(["1 5 G A 1"]), people) == [None, None]
    assert files.outcomes == ["unresolved"]
    assert files.sums(files.weights(["1 5 G A 1 A"], f"{COLUMNS} ref"), people) == [1, 2]


SPLITTERS = ["-m -any", "-m -any -f genome.fa", "--atomize;-m -any"]
WRITERS = [None, "--make-pgen", "--make-bed", "--export bgen-1.2"]


@pytest.mark.parametrize(
    ("flags", "writer"),
    [*itertools.product(SPLITTERS, WRITERS), *itertools.product(["--atomize"], WRITERS[:2])],
)
@pytest.mark.parametrize(
    "alleles", ["A C,G", "A C,G,T", "A C,AT", "A C,G,*", "AC GC,GT", "AC GC,TT", "AC GC,CC,GT"]
)
def test_every_pair_of_alleles_scores_alike_however_bcftools_writes_it(
    files, alleles, flags, writer
):
    """The truth is the count of haplotypes that start with the base."""
    haplotypes = alleles.replace(",", " ").split()
    pairs = list(itertools.combinations_with_replacement(range(len(haplotypes)), 2))
    joined = files.vcf([f"1 5 {alleles} " + " ".join(f"{a}/{b}" for a, b in pairs)])
    files.fasta(**{"1": "TTTTACGG"})
    people = files.convert(joined, "bcf")
    for step in flags.split(";"):
        words = ["bcftools", "norm", *step.split(), people]
        text = subprocess.run(words, cwd=files.folder, check=True, capture_output=True, text=True)
        people = files.write("normal.vcf", text.stdout)
    people = files.convert(people, writer) if writer else people
    for effect, other in itertools.permutations(["A", haplotypes[1][0]]):
        found = files.sums(files.weights([f"1 5 {effect} {other} 1 A"], f"{COLUMNS} ref"), people)
        truth = [sum(haplotypes[i][0] == effect for i in pair) for pair in pairs]
        for pair, ours, copies in zip(pairs, found, truth):
            # A copy each of a SNP and a substitution reads like one haplotype listed twice.
            is_doubtful = "-f" in flags and {haplotypes[i] for i in pair} - {"GC", "CC"} == {"GT"}
            is_doubtful &= pair[0] != pair[1]
            assert ours == copies or (ours is None and is_doubtful), (effect, pair)


def test_stars_that_contradict_each_other_are_missing(files):
    people = files.vcf(["1 5 A G,* 0/2 0/2", "1 5 AT A,* 0/0 0/2"])
    assert files.sums(files.weights(["1 5 A G 1"]), people) == [None, 1]


def test_atomized_records_are_read_from_gt_since_bcftools_damages_their_dosages(files):
    """It kept the DS of only one of two alleles that start with G, and gave the star none."""
    people = files.vcf(["1 5 A G,* 0/1:0,. 1/2:1,.", "1 5 A T,* 0/2:0,. 2/1:1,."], fields="GT:DS")
    assert files.sums(files.weights(["1 5 G A 1"]), people) == [1, 1]
    assert files.sums(files.weights(["1 5 A G 1"]), people) == [1, 0]


def test_a_male_s_dosage_on_x_survives_plink2_s_vcf(files):
    people = files.vcf(["X 5000000 A G 0:0.25 0/1:0.75"], fields="GT:DS")
    declared = '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n#CHROM'
    people.write_text(people.read_text().replace("#CHROM", declared))
    sexes = files.write("sexes.psam", "#IID\tSEX\np0\t1\np1\t2\n")
    words = ["plink2", "--vcf", people, "dosage=DS", "--psam", sexes, "--memory", "640"]
    words += ["--export", "vcf", "vcf-dosage=DS", "--out", "exported"]
    subprocess.run(words, cwd=files.folder, check=True, capture_output=True)
    weights = files.weights(["X 5000000 G A 1"])
    assert "\t.:0.25\t" in (files.folder / "exported.vcf").read_text()
    assert files.sums(weights, files.folder / "exported.vcf") == [0.5, 0.75]


@pytest.mark.parametrize("writer", ["bcf", "--make-bed", "--export bgen-1.2"])
def test_a_star_takes_the_reference_base_wherever_that_lies_in_its_record(files, writer):
    people = files.convert(files.vcf(["1 5 AC * 0/1 0/1", "1 5 AC AA 0/1 0/0"]), writer)
    assert files.sums(files.weights(["1 6 A C 1"]), people) == [1, 0]
    assert files.sums(files.weights(["1 6 C A 1"]), people) == [0, 1]

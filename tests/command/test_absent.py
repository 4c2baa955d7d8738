"""Absent, no-call and homozygous reference are three states."""

import pytest
from scoring import COLUMNS

VARIANT_ONLY = [f"1 {position} A G {'0/1' if position % 3 else '1/1'}" for position in range(1, 31)]


def test_a_variant_only_vcf_is_refused(files):
    weights = files.weights(["1 1 G A 1 0.5", "1 50 C T 0.01 0.5"], f"{COLUMNS} eaf")
    assert "variant-only" in files.refusal(weights, files.vcf(VARIANT_ONLY))


def test_absent_is_reference_needs_the_reference_allele(files):
    people = files.vcf(VARIANT_ONLY)
    rows = ["1 1 G A 1", "1 2 A C 2", "1 40 C T 4", "1 41 T C 16", "1 42 G A 64", "2 5 A G 0.5"]
    weights = files.weights(rows)
    assert "--fasta" in files.refusal(weights, "--absent-is-reference", people)
    genome = files.fasta(chr1="A" * 39 + "CCC", chr2="AAAAA")
    expected = 1 + 2 + 8 + 0 + 128  # 42 is on the other strand; chromosome 2 was not given
    assert files.sums(weights, "--absent-is-reference", "--fasta", genome, people) == [expected]
    assert files.outcomes == ["matched", *["reference"] * 3, "reference_flipped", "absent"]
    stated = files.weights(["1 40 C T 4 C", "1 41 T C 16 C"], f"{COLUMNS} ref")
    assert files.sums(stated, "--absent-is-reference", people) == [8]


def test_a_reference_block_takes_its_bases_from_the_genome(files):
    people = files.vcf(["1 2 C <NON_REF> 0/0 INFO=END=6", "1 7 A G,<NON_REF> 0/1"])
    weights = files.weights(["1 2 C T 1", "1 4 G A 4", "1 5 C A 16", "1 7 C A 32", "1 9 A G 0.5"])
    assert "--fasta" in files.refusal(weights, people)
    assert files.sums(weights, "--fasta", files.fasta(chr1="ACTGAAAAA"), people) == [2 + 8]
    assert files.outcomes == ["reference"] * 4 + ["absent"]


def test_a_frequency_fills_a_missing_call_and_an_absent_site_alike(files):
    weights = files.weights(["1 5 G A 3 0.5", "1 6 A G 0.3 0.1"], f"{COLUMNS} eaf")
    missing = files.rows(weights, files.vcf(["1 5 A G 0/1", "1 6 A G ./."]))
    assert missing == files.rows(weights, files.vcf(["1 5 A G 0/1"]))
    assert float(missing[0]["s"]) == pytest.approx(3 + 0.3 * 0.2, abs=1e-10)
    assert float(missing[0]["s_coverage"]) == pytest.approx(4.5 / (4.5 + 0.09 * 0.18))
    assert missing[0]["s_status"] == "ok"


@pytest.mark.parametrize(
    "table",
    [
        "#CHROM\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n1\trs6\tA\tG,T\t0.25,0.5\t100\n",
        "#CHROM\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n1\t1:6:G:A\tG\tA\t0.25\t100\n",
        "chr\tpos\tref\talt\teffect_allele\tother_allele\tallelefrequency_effect\n1\t6\tA\tG\tA\tG\t0.25\n",
        " CHR  SNP   A1   A2   MAF  NCHROBS\n   1  rs6    A    G  0.25      100\n",
        "chr,pos,ref,alt,af\n1.0,6e+00,A,G,0.75\n",
        "chromosome;position;ref;alt;frequency\nchr1;6;A;G;0,75\n",
    ],
)
def test_a_frequency_table(files, table):
    weights = files.weights(["1 5 G A 4 rs5", "1 6 A G 1 rs6"], f"{COLUMNS} rsID")
    frequencies = files.write("frequencies.txt", table)
    assert files.sums(weights, "--frequencies", frequencies, files.vcf(["1 5 A G 0/1"])) == [4.5]


@pytest.mark.parametrize(("called", "expected"), [(50, "ok"), (49, "withheld")])
def test_the_cohorts_mean_needs_fifty_people(files, called, expected):
    calls = ["./."] + ["0/1"] * 25 + ["0/0"] * (called - 25)
    people = files.vcf(["1 5 A G " + " ".join(calls), "1 6 A G" + " 0/1" * len(calls)])
    weights = files.weights(["1 5 G A 1", "1 6 G A 4"])
    row = files.rows(weights, people)[0]
    assert (row["s_status"], row["s"]) == (expected, "4.5" if called == 50 else "NA")
    summary = files.cairs("score", "-w", weights, people).stderr
    assert ("depend on the batch" in summary) == (called == 50)
    assert files.rows(weights, "--fill", "frequencies", people)[0]["s_status"] == "withheld"


@pytest.mark.parametrize(("ambiguous", "count"), [("forward", 3), ("drop", 2)])
def test_the_summary_counts_the_sites_that_took_the_mean(files, ambiguous, count):
    sites = ["1 5 A G ./.", "1 6 A T ./.", "1 7 AC A ./.", "1 8 A G 0/0"]
    people = files.vcf([site + " 0/1" * 50 for site in sites])
    weights = files.weights(["1 5 G A 1", "1 6 T A 1", "1 7 A AC 1", "1 8 G A 9"])
    summary = files.cairs("score", "-w", weights, "--ambiguous", ambiguous, people).stderr
    assert f"at {count} sites with no known frequency" in summary


def test_an_unfilled_sum_is_partial_until_own_calls_could_move_it(files):
    # The SD is 1 / sqrt(3) or a little more, and two copies at 0.03 are just over a tenth of that.
    people = files.vcf(["1 5 A G 0/1 0/1 0/1", "1 6 A G 0/0 ./. 0/0", "1 7 A G 0/0 0/0 ./."])
    rows = files.rows(files.weights(["1 5 G A 1", "1 6 G A 0.028", "1 7 G A 0.03"]), people)
    assert [(row["s"], row["s_status"]) for row in rows] == [
        ("1", "ok"),
        ("1", "partial"),
        ("NA", "withheld"),
    ]
    assert "could move" in rows[2]["s_reason"]


def test_low_coverage_is_diagnosed_and_stops_no_other_score(files):
    people = files.vcf(["21 5 A G 0/1"])
    wide = files.weights(["21 5 G A 1 rs1", "3 5 G A 2 rs2"], f"{COLUMNS} rsID")
    narrow = files.weights(["21 5 G A 1"], name="narrow.txt")
    row = files.rows(wide, "-w", narrow, people)[0]
    assert (row["s"], row["narrow"], row["narrow_status"]) == ("NA", "1", "ok")
    assert "only chromosome 21 was given" in row["s_reason"]
    assert "rs2 (80% of the variance)" in row["s_reason"]
    elsewhere = files.weights(["21 50 G A 1"])
    assert "build may be wrong" in files.rows(elsewhere, people, status=1)[0]["s_reason"]


@pytest.mark.parametrize("writer", ["--make-pgen", "--make-bed"])
def test_a_variant_only_vcf_is_refused_after_conversion_too(files, writer):
    rows = [f"1 {position} G A 1 0.5" for position in range(1, 33)]
    weights = files.weights(rows, f"{COLUMNS} eaf")
    assert "variant-only" in files.refusal(weights, files.convert(files.vcf(VARIANT_ONLY), writer))


def test_a_few_people_at_common_sites_are_not_taken_for_variant_only(files):
    """Among ten people someone has ALT at any common site. In a caller's output, often just one."""
    rows = [f"1 {position} G A 1 0.5" for position in range(1, 302)]
    weights = files.weights(rows, f"{COLUMNS} eaf")
    common = files.vcf([f"1 {position} A G" + " 0/1 0/0" * 5 for position in range(1, 301)])
    assert files.sums(weights, common) == [301, 1] * 5
    called = files.vcf([f"1 {position} A G 0/1" + " 0/0" * 9 for position in range(1, 301)])
    assert "variant-only" in files.refusal(weights, called)


@pytest.mark.parametrize("people", [2, 60])
def test_merged_variant_only_files_are_refused(files, people):
    """Where someone is 0/0 they have no call. The first person lacks too few to be withheld."""
    weights = files.weights([f"1 {i} G A 1 0.5" for i in range(1, 31)], f"{COLUMNS} eaf")
    merged = [f"1 {i} A G" + " 0/1 ./." * (people // 2) for i in range(1, 31)]
    assert "variant-only files are merged" in files.refusal(weights, files.vcf(merged))
    sound = [*merged[:28], *(line.replace("./.", "0/0") for line in merged[28:])]
    assert files.sums(weights, files.vcf(sound))[0] == 30


BLOCK = ["1 1 A <NON_REF> 0/0 INFO=END=99", "1 100 A G,<NON_REF> 0/1 ID=rs100"]


def test_a_score_in_another_build_is_not_found_in_reference_blocks(files):
    """Whatever base a wrong position has, it is one of A and G or the complement of one."""
    genome = files.fasta(chr1="ACGT" * 25)
    weights = files.weights([f"1 {position} G A 1" for position in range(1, 21)])
    sound = files.weights(["1 100 G A 1"], name="sound.txt")
    for arguments in ([files.vcf(BLOCK)], ["--absent-is-reference", files.vcf(BLOCK[1:], "v.vcf")]):
        row = files.rows(weights, "-w", sound, "--fasta", genome, *arguments)[0]
        assert (row["s"], row["sound"]) == ("NA", "1")
        assert "another genome build" in row["s_reason"]


def test_a_score_that_meets_no_variant_needs_its_build_stated(files):
    rows = [f"1 {position} A G 1 A" for position in range(1, 41)]
    people = files.vcf(BLOCK, build="GRCh38")
    assert files.sums(files.weights(rows, f"{COLUMNS} ref"), people) == [None]
    stated = files.weights(rows, f"{COLUMNS} ref", header="#genome_build=GRCh38\n")
    assert files.sums(stated, people) == [80]


def test_rsids_alone_cannot_score_a_gvcf(files):
    """They would find only the sites at which the person has ALT."""
    columns = "rsID effect_allele other_allele effect_weight eaf"
    weights = files.weights(["rs100 G A 1 0.5", "rs5 G A 0.1 0.5"], columns)
    for arguments in ([files.vcf(BLOCK)], ["--absent-is-reference", files.vcf(BLOCK[1:], "v.vcf")]):
        assert "needs positions" in files.rows(weights, *arguments, status=1)[0]["s_reason"]


@pytest.mark.parametrize("record", ["1 5 AT GC 0/1", "1 4 CATT C 1/1", "1 5 ATT GC 0/1"])
def test_a_site_inside_a_longer_variant_is_not_taken_for_reference(files, record):
    weights = files.weights(["1 5 A G 1 A", "1 6 T C 1 T", "1 9 A G 4 A"], f"{COLUMNS} ref")
    assert files.sums(weights, "--absent-is-reference", files.vcf([record])) == [8]
    assert files.outcomes == ["unresolved", "unresolved", "reference"]


def test_the_bases_that_a_longer_variant_leaves_are_reference(files):
    weights = files.weights(["1 4 C T 1 C", "1 11 C T 4 C"], f"{COLUMNS} ref")
    people = files.vcf(["1 4 CAT C 1/1", "1 10 ACT GCA 1/1"])
    assert files.sums(weights, "--absent-is-reference", people) == [2 + 8]


def test_calls_without_evidence_are_missing_and_counted(files):
    """GATK writes GQ 0 and DeepVariant GQ 1 where there are no reads. A dosage needs none."""
    calls = "0/0:0:0 0/0:1:0 0/1:19:9 0/1:20:9 ./1:50:9 0/0:0:0:0.25 0/0"
    people = files.vcf([f"1 5 A G {calls}"], fields="GT:GQ:DP:DS")
    weights = files.weights(["1 5 A G 1"])
    assert files.sums(weights, people) == [None, None, None, 1, None, 1.75, 2]
    assert "1 half calls, 3 filtered or low-quality calls" in files.summary
    assert files.sums(weights, "--min-call-quality", 0, people)[:3] == [2, 2, 1]


@pytest.mark.parametrize("writer", [None, "--make-pgen", "bcf"])
def test_only_a_filter_that_means_failure_makes_a_site_missing(files, writer):
    passing = ["PASS", ".", "RefCall", "GENOTYPED", "PASS;GENOTYPED", "GENOTYPED_ONLY"]
    filters = [*passing, "LowQual", "GENOTYPED;LowQual"]
    people = files.vcf([f"1 {i + 1} A G 0/0 FILTER={name}" for i, name in enumerate(filters)])
    weights = files.weights([f"1 {i + 1} A G 1" for i in range(len(filters))])
    assert files.sums(weights, files.convert(people, writer) if writer else people) == [12]
    assert files.outcomes == ["matched"] * 6 + ["filtered"] * 2


def test_a_call_has_its_own_filter(files):
    people = files.vcf(["1 5 A G 0/1:PASS 0/1:. 0/0:DP10"], fields="GT:FT")
    assert files.sums(files.weights(["1 5 A G 1"]), people) == [1, 1, None]


def test_a_site_that_the_frequencies_lack_is_still_counted(files):
    frequencies = files.write("f.csv", "chromosome,position,ref,alt,frequency\n1,5,A,G,0.5\n")
    people = files.vcf(["1 5 A G 0/1", "1 6 A G 0/1"])
    weights = files.weights(["1 5 G A 1", "1 6 G A 2"])
    assert files.sums(weights, "--frequencies", frequencies, people) == [3]


def test_the_summary_says_how_far_absent_sites_could_move_a_sum(files):
    files.sums(files.weights(["1 5 G A 4", "1 6 G A 3"]), files.vcf(["1 5 A G 0/1"]))
    assert "an SD of 0.6 of the score's" in files.summary


def test_an_array_is_diagnosed(files):
    records = [f"{1 + i % 22} {1 + i} A G 0/0" for i in range(11000)]
    rows = [f"1 {position} G A 1" for position in range(1, 221)]
    header = "#genome_build=GRCh37\n"
    row = files.rows(
        files.weights(rows, header=header), files.vcf(records, build="GRCh37"), status=1
    )
    assert "unimputed array" in row[0]["s_reason"]
    assert "build may be wrong" not in row[0]["s_reason"]
    # With no build stated and hardly a match, either could be the cause.
    row = files.rows(files.weights(rows), files.vcf(records), status=1)
    assert "unimputed array or an exome, or the genome build may be wrong" in row[0]["s_reason"]


def test_an_indel_that_nobody_has_does_not_make_a_gvcf(files):
    weights = files.weights(["1 1 G A 4", "1 40 TAA T 0.1", "1 41 A C 0.1", "1 50 C T 0.1"])
    assert files.sums(weights, files.vcf(["1 1 A G 0/1", "1 40 TAA . 0/0"])) == [4]
    people = files.vcf([*VARIANT_ONLY, "1 40 TAA . ./."])
    assert "variant-only" in files.refusal(weights, people)


def test_the_reason_is_the_persons_own_calls_when_it_is_not_the_sites(files):
    weights = files.weights(["1 5 G A 1", "1 6 G A 0.1"])
    row = files.rows(weights, files.vcf(["1 5 A G 0/1 ./."]))[1]
    assert "this person's calls are missing" in row["s_reason"]


def test_likelihoods_are_not_calls(files):
    people = files.vcf(["1 5 A G 90,0,90"], fields="PL")
    assert files.sums(files.weights(["1 5 G A 1"]), people) == [None]
    assert "1 records give no calls" in files.summary


@pytest.mark.parametrize("writer", ["--make-pgen", "--make-bed"])
def test_a_converted_variant_only_file_is_told_by_sites_that_no_score_has(files, writer):
    weights = files.weights(["1 1 G A 1 0.5", "1 999 G A 0.1 0.5"], f"{COLUMNS} eaf")
    called = [f"1 {position} A G 0/1 0/0 0/0" for position in range(1, 101)]
    assert "variant-only" in files.refusal(weights, files.convert(files.vcf(called), writer))
    chosen = called + [f"1 {position} A G 0/0 0/0 0/0" for position in range(101, 201)]
    assert files.sums(weights, files.convert(files.vcf(chosen), writer)) == pytest.approx(
        [1.1, 0.1, 0.1]
    )


def test_a_larger_cohort_that_lacks_sites_is_told_of_variant_only_files(files):
    files.sums(files.weights(["1 5 G A 1", "1 6 G A 1"]), files.vcf(["1 5 A G" + " 0/1" * 11]))
    assert "list only their variants need --absent-is-reference" in files.summary


def test_the_build_is_not_blamed_when_another_score_matches(files):
    people = files.vcf([f"1 {position} A G 0/0" for position in range(1, 31)])
    found = files.weights([f"1 {position} G A 1" for position in range(1, 31)], name="found.txt")
    row = files.rows(files.weights(["1 50 G A 1"]), "-w", found, people)[0]
    assert "lack the score's sites" in row["s_reason"]
    assert "build" not in row["s_reason"]


@pytest.mark.parametrize("frequency", ["0.9", "_"])
def test_no_call_on_y_is_filled(files, frequency):
    """She would otherwise be given the men's copies."""
    people = files.vcf(["1 5 A G" + " 0/1" * 61, "Y 5 A G ." + " 1" * 60])
    weights = files.weights(["1 5 G A 1 0.5", f"Y 5 G A 0.015625 {frequency}"], f"{COLUMNS} eaf")
    woman, man, *_ = files.rows(weights, people)
    assert (woman["s"], woman["s_status"]) == ("1", "partial")
    assert (man["s"], man["s_status"]) == ("1.03125", "ok")


@pytest.mark.parametrize("writer", ["--make-pgen", "--make-bed"])
def test_rejected_candidates_do_not_hide_a_converted_variant_only_file(files, writer):
    weights = files.weights([f"1 {i} G A 1 0.5" for i in range(1, 22)], f"{COLUMNS} eaf")
    records = [f"1 {i} A G 0/1" for i in range(1, 21)]
    records += [f"1 {i} A G 0/0 FILTER=RefCall" for i in range(30, 40)]
    assert "variant-only" in files.refusal(weights, files.convert(files.vcf(records), writer))

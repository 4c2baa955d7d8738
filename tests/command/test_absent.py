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

"""`cairs model build`, and the genetic terms that its models give."""

import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from populations import (
    FREQUENCIES,
    GROUPS,
    MISSING,
    PCS,
    demo_simulation,
    draw,
    drifted_sites,
    each_group,
    names,
    read,
    read_bed,
    risks,
    write,
    write_bed,
    write_weights,
)

EACH = 200
SCORED = 400
RATIOS = dict(zip(GROUPS, [1.25, 1.5, 1.7, 2.1, 1.9]))
EFFECTS = [word for group in GROUPS for word in ("--effect", f"{group}={RATIOS[group]}")]


class World:
    """The first SCORED sites carry two scores, and each is in perfect linkage with a neighbour."""

    def __init__(self, cairs, folder):
        self.cairs, self.folder = cairs, folder
        self.sites = drifted_sites(3400, seed=1)
        self.sites.loc[1 : SCORED - 1 : 2, FREQUENCIES] = self.sites[FREQUENCIES][:SCORED:2].values
        self.scored = self.sites[:SCORED]
        source = np.random.RandomState(2)
        self.weights = {"A": source.normal(0, 0.05, SCORED // 2).repeat(2)}
        self.weights["B"] = 2 * self.weights["A"] + source.normal(0, 0.1, SCORED // 2).repeat(2)
        self.one = write_weights(folder / "one.txt", self.scored, A=self.weights["A"])
        self.two = write_weights(folder / "two.txt", self.scored, **self.weights)
        self.copies = self.draw(each_group(EACH), seed=3)
        self.reference = write_bed(folder / "reference.bed", self.sites, self.copies)
        table = pd.DataFrame({"sample_id": names(5 * EACH), "group": np.repeat(GROUPS, EACH)})
        self.labels = ["--labels", write(table, folder / "labels.tsv")]
        self.labels += ["--reference-build", "GRCh37"]
        self.fractions = np.vstack([each_group(400), source.dirichlet([0.5] * 5, 400)])
        self.people = self.draw(self.fractions, seed=4)
        self.cohort = write_bed(folder / "cohort.bed", self.sites, self.people)
        self.model, self.groups = self.build("plain", "-w", self.one, *EFFECTS)

    def draw(self, fractions, seed):
        copies = draw(self.sites, fractions, seed)
        copies[1:SCORED:2] = copies[:SCORED:2]
        return copies

    def build(self, name, *flags):
        model = self.folder / f"{name}.cairs"
        words = ["model", "build", "-o", model, *flags, *self.labels, self.reference]
        return model, self.cairs.frame(*words)

    def refusal(self, *flags, status=1):
        model = self.folder / "refused.cairs"
        done = self.cairs("model", "build", "-o", model, *flags, status=status)
        assert not model.exists()
        return done.stderr

    def centred(self, groups, score, ancestry):
        row = groups[groups.score == score].iloc[0]
        pcs = ancestry.filter(regex=r"^pc\d")
        centre = row.intercept + pcs.to_numpy() @ row[pcs.columns].to_numpy(float)
        return self.weights[score] @ self.people[:SCORED] - centre


@pytest.fixture(scope="module")
def world(cairs, tmp_path_factory):
    return World(cairs, tmp_path_factory.mktemp("world"))


def assert_standard(z):
    """In each group and among the admixed. Both sets of people are small samples."""
    assert np.abs(z.to_numpy().reshape(6, -1).mean(axis=1)).max() < 0.25
    assert np.abs(z.to_numpy().reshape(6, -1).std(axis=1) - 1).max() < 0.17


def test_centres_and_sds_are_measured_on_the_reference(cairs, world, tmp_path):
    pcs = tmp_path / "pcs.tsv"
    groups = world.build("again", "-w", world.one, *EFFECTS, f"--attachment=reference_pcs={pcs}")[1]
    design = np.column_stack([np.ones(5 * EACH), read(pcs)[PCS]])
    scores = world.weights["A"] @ world.copies[:SCORED]
    centre = np.linalg.lstsq(design, scores, rcond=None)[0]
    assert np.allclose(groups[["intercept", *PCS]], centre, atol=1e-6)
    assert np.allclose(groups.sd, (scores - design @ centre).reshape(5, -1).std(axis=1, ddof=1))
    assert np.allclose(np.exp(groups.effect), list(RATIOS.values()))
    assert_standard(risks(cairs, world.model, world.cohort).prs_z)
    described = cairs("model", "show", world.model).stdout
    assert "research use" in described
    assert "PGS003438" not in described


def test_caprs_has_a_score_effect_and_sd_for_each_group(cairs, world):
    picks = ["--group-score", "A", "--group-score", "AFR=B", "--group-score", "East Asian=B"]
    model, groups = world.build("two", "-w", world.two, *EFFECTS, *picks)
    ancestry = cairs.frame("ancestry", "-m", model, world.cohort)
    found = risks(cairs, model, world.cohort)
    term = sum(
        row.effect
        * ancestry[row.group.lower()]
        * world.centred(groups, row.score, ancestry)
        / row.sd
        for row in groups.dropna(subset="effect").itertuples()
    )
    assert groups.dropna(subset="effect").sort_values("group").score.tolist() == list("BABAA")
    multiplier = np.log1p(-found.integrated_risk) / np.log1p(-found.clinical_risk)
    assert np.allclose(np.log(multiplier), term - (term / found.prs_z) ** 2 / 2, atol=1e-5)
    assert_standard(found.prs_z)

    cairs("model", "unpack", model, "-o", world.folder / "two")
    assert risks(cairs, world.folder / "two", world.cohort).equals(found)


def test_gpsmult_residualises_on_ten_pcs_and_scales_within_the_group(cairs, world):
    model, groups = world.build("gpsmult", "-w", world.one, *EFFECTS, "--form", "gpsmult")
    ancestry = cairs.frame("ancestry", "-m", model, world.cohort)
    assert "pc10" in ancestry
    fractions = ancestry[GROUPS].to_numpy()
    is_member = fractions.max(axis=1, keepdims=True) >= 0.8
    shares = np.where(is_member, np.eye(5)[fractions.argmax(axis=1)], fractions)
    centred = world.centred(groups, "A", ancestry) - shares @ groups["mean"]
    found = risks(cairs, model, world.cohort)
    assert np.allclose(found.prs_z, centred / np.sqrt(shares @ groups.sd**2), atol=1e-6)
    assert_standard(found.prs_z)


def test_without_the_sites_in_the_reference_frequency_columns_serve(cairs, world, tmp_path):
    alone = world.scored[::2].assign(pos=lambda sites: sites.pos + 1)
    weights = world.weights["A"][::2]
    path = write_weights(tmp_path / "alone.txt", alone, A=weights)
    words = ["-w", path, *EFFECTS, "--template", world.model]
    assert "A cannot be centred on ancestry" in world.refusal(*words)

    table = pd.read_csv(path, sep="\t", comment="#")
    for group, column in zip(
        ["African", "Hispanic", "EAS", "European", "South_Asian"], FREQUENCIES
    ):
        table[f"allelefrequency_effect_{group}"] = alone[column].to_numpy()
    path.write_text("#genome_build=GRCh37\n" + table.to_csv(sep="\t", index=False))
    model = tmp_path / "model.cairs"
    groups = cairs.frame("model", "build", *words, "--group-frequencies", path, "-o", model)
    cairs("model", "unpack", model, "-o", tmp_path / "model")
    centroids = read(tmp_path / "model" / "panel_points.tsv")[PCS][:5].to_numpy()
    frequencies = alone[FREQUENCIES].to_numpy()
    assert np.allclose(
        groups.intercept + (groups[PCS] * centroids).sum(axis=1), 2 * weights @ frequencies
    )
    assert np.allclose(groups.sd**2, 2 * weights**2 @ (frequencies * (1 - frequencies)))


def test_a_dense_score_s_sd_is_not_taken_from_frequencies(cairs, world, tmp_path):
    path = write_weights(tmp_path / "dense.txt", world.sites, D=0.01)
    table = world.sites.rename(columns={"pos": "pos_grch37"})
    words = ["-w", path, *EFFECTS, "--group-frequencies", write(table, tmp_path / "af.tsv")]
    assert "too many to be independent" in world.refusal(*words)
    groups = cairs.frame("model", "build", *words, "--sd", 0.7, "-o", tmp_path / "model.cairs")
    assert (groups.sd == 0.7).all()


def test_a_missing_call_is_filled_at_the_person_s_own_ancestry(cairs, world, tmp_path):
    people = world.people[:, ::200].copy()
    gaps = np.argsort(np.abs(world.weights["A"]))[100:150]
    people[gaps] = MISSING
    cohort = write_bed(tmp_path / "gaps.bed", world.sites, people)
    found = risks(cairs, world.model, cohort)
    cairs("model", "unpack", world.model, "-o", tmp_path / "model")
    centroids = read(tmp_path / "model" / "panel_points.tsv")[PCS][:5].to_numpy()
    pcs = cairs.frame("ancestry", "-m", world.model, cohort)[PCS].assign(one=1)
    mixes = np.linalg.solve(np.vstack([centroids.T, np.ones(5)]), pcs.to_numpy().T)
    filled = people[:SCORED].astype(float)
    filled[gaps] = world.copies[gaps].reshape(len(gaps), 5, EACH).mean(axis=2) @ mixes
    assert np.allclose(found.prs_raw, world.weights["A"] @ filled, atol=1e-5)

    alone = write_bed(tmp_path / "alone.bed", world.sites, people[:, 3:4], ["P3"])
    assert risks(cairs, world.model, alone).iloc[0].equals(found.iloc[3])


def test_cohorts_with_different_sites_are_comparable(cairs, world, tmp_path):
    whole = risks(cairs, world.model, world.cohort)
    lost = np.flatnonzero(np.abs(world.weights["A"]) < 0.025)
    kept = ~world.sites.index.isin(lost)
    fewer = write_bed(tmp_path / "fewer.bed", world.sites[kept], world.people[kept])
    found = risks(cairs, world.model, fewer)
    moved = (found.prs_z - whole.prs_z).to_numpy().reshape(6, -1)
    assert len(lost) > SCORED / 3
    assert np.abs(moved.mean(axis=1)).max() < 0.04
    assert found.prs_z_error.mean() == pytest.approx(moved.std(), rel=0.15)

    withheld = risks(cairs, world.model, fewer, "--min-coverage", 0.99, status=None)
    assert withheld[["prs_z", "integrated_risk"]].isna().all(axis=None)
    assert "of the score's variance was called" in withheld.reason[0]


def test_a_site_that_the_reference_lacks_is_named(cairs, world, tmp_path):
    sites = pd.concat([world.scored, world.scored[-1:].assign(pos=777)])
    for weight, status in ((0.1, 0), (1.348, 1)):
        path = write_weights(tmp_path / "w.txt", sites, A=[*world.weights["A"], weight])
        words = ["-w", path, *EFFECTS, *world.labels, "--template-panel", "--template", world.model]
        done = cairs("model", "build", *words, "-o", tmp_path / "m", world.reference, status=status)
        assert "1 of its sites" in done.stderr
        assert f"the heaviest: {sites.chr.iloc[-1]}:777" in done.stderr


def test_the_colorectal_model_takes_a_new_score(cairs, world, tmp_path):
    model = world.build("crc", "-w", world.one, "--effect", 1.6, "--template", "crc")[0]
    patients = pd.DataFrame({"sample_id": names(2400), "age": 60, "sex": "female", "race": "white"})
    patients = patients.assign(family_history="no", endoscopy="no", prior_crc="no")
    found = cairs.frame("risk", "-m", model, "-p", write(patients, tmp_path / "p"), world.cohort)
    slope = np.polyfit(found.prs_z[:2000], np.log(found.integrated_risk[:2000]), 1)[0]
    assert slope == pytest.approx(np.log(1.6), rel=0.02)
    assert found.integrated_risk.mean() == pytest.approx(found.clinical_risk.mean(), rel=0.1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--effect", "EUR=1.5"], "no effect for AFR"),
        (["--effect", "0.4"], "not its logarithm"),
        (["--effect", "1.5", "--effect", "Martian=2"], "at most one value each"),
        (["--effect", "high"], "must be a number"),
        (["--effect", "1.5"], "group-score must name one of the 2 scores"),
        (
            ["--effect", "1.5", "--group-score", "A", "--group-score", "EUR=B", "--sd", "1"],
            "single",
        ),
    ],
)
def test_wrong_flags_are_refused(world, flags, words):
    assert words in world.refusal("-w", world.two, *flags, *world.labels, world.reference, status=2)


def test_builds_are_never_guessed_or_mixed(world, tmp_path):
    words = ["--effect", 1.5, *world.labels[:2], world.reference]
    assert "say which with reference-build" in world.refusal("-w", world.one, *words, status=2)
    other = write_weights(tmp_path / "w.txt", world.scored, "GRCh38", A=world.weights["A"])
    assert "harmonised to GRCh37" in world.refusal("-w", other, *words, *world.labels[2:])


def test_real_sums_of_a_genome_wide_score_normalise_in_every_group(cairs, data, tmp_path):
    """No genotypes are at hand for PGS000018's sites, so each sum is spelled in base-3 digits."""
    sites, copies, people = read_bed(data / "genomes/kg2504/kg2504.bed")
    sums = read(data / "ancestry/kg2504_score_sums.tsv.gz")
    sums = sums[sums.PGS.str.startswith("PGS000018")].set_index("IID").SUM[people].to_numpy()
    places = 3 ** np.arange(11)
    step = np.ptp(sums) / (3**11 - 1)
    digits = np.round((sums - sums.min()) / step).astype(int) // places[:, None] % 3
    spelled = pd.DataFrame({"chr": 23, "pos": 5_000_000 + np.arange(11), "alt": "G", "ref": "A"})
    copies = np.vstack([copies, digits.astype(np.uint8)])
    reference = write_bed(tmp_path / "r.bed", pd.concat([sites, spelled]), copies, people)
    weights = write_weights(tmp_path / "w.txt", spelled, CAD=step * places)
    labels = data / "genomes/kg2504/labels.tsv"
    words = ["-w", weights, "--effect", 1.7, "--labels", labels, "--reference-build", "GRCh37"]
    groups = cairs.frame("model", "build", *words, "-o", tmp_path / "m", reference)
    assert np.allclose(groups.sd, [0.290, 0.383, 0.294, 0.530, 0.375], atol=0.001)
    found = risks(cairs, tmp_path / "m", reference).merge(read(labels)).groupby("group").prs_z
    assert found.mean().abs().max() < 0.05
    assert (found.std() - 1).abs().max() < 0.1


def test_the_example_makes_a_working_model(cairs, root, world, tmp_path):
    script = root / "examples" / "build_model.sh"
    words = [script, world.one, world.reference, world.labels[1], tmp_path / "m.cairs"]
    path = f"{cairs.path.parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(words, check=True, env={**os.environ, "PATH": path}, capture_output=True)
    assert_standard(risks(cairs, tmp_path / "m.cairs", world.cohort).prs_z)


def test_a_catalog_file_with_real_genomes_that_lack_the_panel_s_sites(cairs, data, tmp_path):
    weights = next((data / "scores").glob("PGS000586*"))
    genomes = data / "genomes/pgs586_3202/PGS000586_GRCh38.vcf.gz"
    labels = data / "genomes/kg2504/labels.tsv"
    words = ["-w", weights, "--effect", 2, "--labels", labels, "--reference-build", "GRCh38"]
    words += ["--template-panel", "--min-site-share", 0.85, "-o", tmp_path / "m", genomes]
    groups = cairs.frame("model", "build", *words)
    sums = cairs.frame("score", "-w", weights, genomes).merge(read(labels)).groupby("group")
    centroids = demo_simulation.read("panel_points")[PCS][:5]
    means = groups.intercept + (groups[PCS] * centroids).sum(axis=1)
    assert np.allclose(np.diff(means), np.diff(sums.PGS000586.mean()), atol=1e-4)

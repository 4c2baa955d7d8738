"""Fitting a panel and projecting people on it."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from populations import (
    FREQUENCIES,
    GROUPS,
    MISSING,
    PCS,
    draw,
    drifted_sites,
    each_group,
    names,
    read,
    read_bed,
    write,
    write_bed,
    write_weights,
)
from scipy.optimize import nnls
from scipy.sparse.linalg import svds

EACH = 60


def fit(cairs, reference, labels, sites, *flags, **keywords):
    """Builds a model beside `reference`, and gives it with the fitted PCs."""
    model, pcs = reference.with_suffix(".cairs"), reference.with_suffix(".pcs")
    weights = write_weights(reference.with_suffix(".txt"), sites[:50], S=0.1)
    words = ["model", "build", "-w", weights, "--effect", 1.5, "-o", model, "--labels", labels]
    words += ["--reference-build", "GRCh37", "--attachment", f"reference_pcs={pcs}"]
    done = cairs(*words, *flags, reference, **keywords)
    return (model, read(pcs)) if done.returncode == 0 else done.stderr


def standardised_pcs(copies, count):
    calls = np.where(copies == MISSING, np.nan, copies)
    mean = np.nanmean(calls, axis=1, keepdims=True)
    scaled = np.nan_to_num((calls - mean) / np.sqrt(mean * (1 - mean / 2)))
    return np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1][:, :count]


def correlations(left, right):
    return np.abs(np.corrcoef(np.transpose(left), np.transpose(right)).diagonal(left.shape[1]))


def slopes_of_group_means(projected, groups, fitted):
    centroids = fitted.groupby("group")[PCS].mean()
    means = projected[PCS].groupby(np.asarray(groups)).mean()
    return np.array([np.polyfit(centroids[pc], means[pc], 1)[0] for pc in PCS])


class World:
    def __init__(self, cairs, folder):
        self.cairs, self.folder = cairs, folder
        self.sites = drifted_sites(6000, seed=1)
        self.copies = draw(self.sites, each_group(EACH), seed=2, missing=0.01)
        table = pd.DataFrame({"sample_id": names(5 * EACH), "group": np.repeat(GROUPS, EACH)})
        self.labels = write(table, folder / "labels.tsv")
        self.reference = write_bed(folder / "reference.bed", self.sites, self.copies)
        self.model, self.fitted = fit(cairs, self.reference, self.labels, self.sites)
        cairs("model", "unpack", self.model, "-o", folder / "model")
        self.panel = read(folder / "model" / "panel_sites.tsv")
        self.points = read(folder / "model" / "panel_points.tsv")
        self.centroids = self.points[PCS].to_numpy()[:5]

    def project(self, copies, *flags, rows=slice(None), **keywords):
        path = write_bed(self.folder / "people.bed", self.sites[rows], copies[rows])
        return self.cairs.frame("ancestry", "-m", self.model, path, *flags, **keywords)


@pytest.fixture(scope="module")
def world(cairs, tmp_path_factory):
    return World(cairs, tmp_path_factory.mktemp("world"))


def in_panel(world):
    return world.sites.pos.isin(world.panel.pos_grch37).to_numpy()


def test_ten_pcs_are_numpy_s(cairs, world, tmp_path):
    reference = write_bed(tmp_path / "r.bed", world.sites, world.copies)
    fitted = fit(cairs, reference, world.labels, world.sites, "--pcs", 10)[1].filter(like="pc")
    expected = standardised_pcs(world.copies[in_panel(world)], 10)
    assert correlations(fitted.to_numpy(), expected).min() > 0.99999


def test_a_panel_has_the_same_bits_on_any_threads_and_kernel(cairs, world, tmp_path):
    reference = write_bed(tmp_path / "r.bed", world.sites, world.copies)
    thinned = ["--pca-sites", 3000, "--panel-sites", 2000]
    made = set()
    for flags in (["--threads", 1, "--kernel", "portable"], ["--threads", 3], ["--threads", 1]):
        made.add(fit(cairs, reference, world.labels, world.sites, *thinned, *flags)[0].read_bytes())
    assert len(made) == 1
    sites = cairs.frame("model", "sites", reference.with_suffix(".cairs"))
    assert (sites.use == "ancestry").sum() == 2000


def test_unfit_sites_and_unlabelled_people_change_nothing(cairs, world, tmp_path):
    unfit = drifted_sites(300, seed=3).assign(pos=lambda sites: sites.pos + 1)
    copies = draw(unfit, each_group(EACH), seed=4)
    unfit.loc[:49, "alt"] = "T"
    unfit.loc[50:99, "chr"] = 23
    unfit.loc[100:149, "alt"] = "AGG"
    copies[150:200] = 2
    copies[200:250, ::5] = MISSING
    copies[250:] = np.arange(5 * EACH) == 7
    sites = pd.concat([world.sites, unfit])
    copies = np.vstack([world.copies, copies])
    copies = np.hstack([copies[:, :9] % 2, copies])
    people = [f"X{number}" for number in range(9)] + names(5 * EACH)
    reference = write_bed(tmp_path / "r.bed", sites, copies, people)
    assert fit(cairs, reference, world.labels, world.sites)[1].equals(world.fitted)


def test_a_model_holds_only_means_of_twenty_people_or_more(world):
    clusters = world.points.query("kind == 'cluster'")
    assert clusters.group.value_counts().tolist() == [EACH // 30] * 5
    assert np.allclose(world.centroids, world.fitted.groupby("group")[PCS].mean(), atol=1e-6)
    assert b"P299" not in world.model.read_bytes()


def test_projection_is_least_squares_over_the_sites_called(world):
    fractions = np.random.RandomState(5).dirichlet([0.4] * 5, 12)
    copies = draw(world.sites, fractions, seed=6, missing=0.3)
    found = world.project(copies)
    for person, calls in zip(found.itertuples(), copies[in_panel(world)].T):
        panel = world.panel[calls != MISSING]
        loadings, weight = panel.filter(like="loading").to_numpy(), panel.weight.to_numpy()
        centred = calls[calls != MISSING] - 2 * panel.frequency.to_numpy()
        inverse = np.linalg.inv(loadings.T * weight @ loadings)
        pcs = inverse @ (loadings.T * weight) @ centred
        expected = (panel.frequency.to_numpy() + loadings @ pcs / 2).clip(0.01, 0.99)
        spread = weight * 2 * expected * (1 - expected)
        error = np.trace(inverse @ (loadings.T * weight * spread) @ loadings @ inverse) ** 0.5
        misfit = weight @ (centred - loadings @ pcs) ** 2 / spread.sum()
        mix = nnls(np.vstack([world.centroids.T, [1e3] * 5]), [*pcs, 1e3])[0]
        assert person.sites == len(panel)
        assert np.allclose([getattr(person, pc) for pc in PCS], pcs, atol=1e-9)
        assert np.allclose([getattr(person, group) for group in GROUPS], mix, atol=1e-6)
        assert person.pc_error == pytest.approx(error, rel=0.02)
        assert person.misfit == pytest.approx(misfit, rel=0.005)
    assert np.abs(found[GROUPS] - fractions).to_numpy().mean() < 0.04


@pytest.mark.parametrize("missing", [0, 0.5])
def test_new_people_do_not_shrink_towards_the_origin(world, missing):
    found = world.project(draw(world.sites, each_group(100), seed=7, missing=missing))
    slopes = slopes_of_group_means(found, np.repeat(GROUPS, 100), world.fitted)
    assert np.abs(slopes - 1).max() < 0.03
    assert (found.status == "ok").all()


def test_ancestry_does_not_depend_on_the_batch(world):
    copies = draw(world.sites, each_group(4), seed=8, missing=0.02)
    copies[:2000, :10] = MISSING
    together = world.project(copies, "--threads", 3).drop(columns="sample_id")
    for people in (slice(0, 10), slice(10, 20), slice(13, 14)):
        apart = world.project(copies[:, people], "--kernel", "portable").drop(columns="sample_id")
        assert np.array_equal(apart[PCS + GROUPS], together[PCS + GROUPS][people])
    assert apart.eur[0] > 0.85


def test_what_cannot_be_trusted_is_withheld(world):
    copies = draw(world.sites, np.eye(5)[[3] * 5], seed=9)
    loadings = world.panel.loading4.abs()
    dull = world.sites.pos.isin(world.panel.pos_grch37[loadings.nsmallest(600).index])
    copies[400:, 1] = MISSING
    copies[~dull, 2] = MISSING
    copies[:, 3] = 2 - copies[:, 3]
    copies[:, 4] = 0
    found = world.project(copies)
    bad = "implausible_genotypes"
    assert found.status.tolist() == ["ok", "too_few_sites", "imprecise_ancestry", bad, bad]
    assert found[PCS + GROUPS][1:].isna().all(axis=None)
    assert "500 are needed" in found.reason[1]
    assert "exchanged alleles" in found.reason[3]


def test_someone_unlike_every_group_is_flagged_and_still_placed(world):
    beyond = world.sites.copy()
    beyond[FREQUENCIES[0]] = (beyond[FREQUENCIES] @ [0, 0, 0, -0.6, 1.6]).clip(0.02, 0.98)
    found = world.project(draw(beyond, np.eye(5)[[0, 4]], seed=10))
    assert found.status.tolist() == ["unlike_reference", "ok"]
    assert found.sas[0] > 0.7


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table[table.group != "eas"], "0 people labelled EAS"),
        (lambda table: table.replace("sas", "oceanian"), "line 242: the group must be"),
        (lambda table: table.assign(sample_id="Q" + table.sample_id), "no sample_id in the labels"),
        (lambda table: pd.concat([table, table[:1].assign(group="eur")]), "another label"),
        (lambda table: table.rename(columns={"group": "kind"}), "group"),
    ],
)
def test_bad_labels_are_refused(cairs, world, tmp_path, change, words):
    labels = write(change(read(world.labels)), tmp_path / "labels.tsv")
    reference = write_bed(tmp_path / "r.bed", world.sites, world.copies)
    assert words in fit(cairs, reference, labels, world.sites, status=1)
    assert not reference.with_suffix(".cairs").exists()


def test_a_reference_that_cannot_make_a_panel_is_refused(cairs, world, tmp_path):
    def refusal(sites, copies):
        reference = write_bed(tmp_path / "r.bed", sites, copies)
        return fit(cairs, reference, world.labels, world.sites, status=1)

    assert "500 are needed" in refusal(world.sites[:450], world.copies[:450])
    sparse = world.copies.copy()
    sparse[::3, 11] = MISSING
    assert "person number 12" in refusal(world.sites, sparse)
    fractions = each_group(EACH)
    fractions[EACH : 2 * EACH] = [0.5, 0, 0, 0.5, 0]
    assert "do not tell the five groups apart" in refusal(
        world.sites, draw(world.sites, fractions, seed=11)
    )


def test_real_people_left_out_of_the_panel(cairs, data, tmp_path):
    sites, copies, people = read_bed(data / "genomes/kg2504/kg2504.bed")
    labels = read(data / "genomes/kg2504/labels.tsv").set_index("sample_id").loc[people]
    reference = write_bed(tmp_path / "r.bed", sites, copies, people)
    everyone = fit(cairs, reference, data / "genomes/kg2504/labels.tsv", sites)[1]
    everyone = everyone[PCS].assign(one=1).to_numpy()
    slopes = []
    for fifth in range(5):
        out = np.arange(len(people)) % 5 == fifth
        kept = write(labels[~out].reset_index(), tmp_path / "labels.tsv")
        model, fitted = fit(cairs, reference, kept, sites)
        found = cairs.frame("ancestry", "-m", model, reference)[out]
        groups = labels.group[out].to_numpy()
        largest = found[GROUPS].idxmax(axis=1).str.upper()
        slopes.append(slopes_of_group_means(found, groups, fitted))
        unmixed = groups != "AMR"
        assert (largest == groups)[unmixed].mean() >= 0.99
        others = fitted[fitted.group.str.upper() != "AMR"]
        assert (
            np.abs(slopes_of_group_means(found[unmixed], groups[unmixed], others) - 1).max() <= 0.03
        )
        assert (found.status == "ok").all()
        # Free of sampling error: where the same people lie when they are fitted, on these axes.
        axes = np.linalg.lstsq(everyone[~out], fitted[PCS], rcond=None)[0]
        theirs = pd.DataFrame(everyone[out] @ axes, columns=PCS).assign(group=groups)
        assert np.abs(slopes_of_group_means(found, groups, theirs) - 1).max() <= 0.03
    # PC3 follows AMR, who differ so much that sampling alone moves a fifth's mean by up to 7%.
    assert np.abs(np.array(slopes)[:, [0, 1, 3]] - 1).max() <= 0.03
    assert np.abs(np.mean(slopes, axis=0) - 1).max() <= 0.01


def test_plain_projection_would_fail_that(data):
    _, copies, people = read_bed(data / "genomes/kg2504/kg2504.bed")
    groups = (
        read(data / "genomes/kg2504/labels.tsv").set_index("sample_id").group[people].to_numpy()
    )
    out = np.arange(len(people)) % 5 == 0
    mean = copies[:, ~out].mean(axis=1, keepdims=True)
    scaled = (copies - mean) / np.sqrt(mean * (1 - mean / 2))
    loadings = svds(scaled[:, ~out], len(PCS), random_state=1)[0]
    placed = pd.DataFrame(scaled.T @ loadings, columns=PCS).assign(group=groups)
    found, fitted = (placed[some & (groups != "AMR")] for some in (out, ~out))
    assert slopes_of_group_means(found, found.group, fitted).min() < 0.97


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_pcs_of_real_people_are_plink2_s(cairs, data, tmp_path):
    sites, copies, people = read_bed(data / "genomes/kg2504/kg2504.bed")
    reference = write_bed(tmp_path / "r.bed", sites, copies[:, ::2], people[::2])
    fitted = fit(cairs, reference, data / "genomes/kg2504/labels.tsv", sites, "--pcs", 10)[1]
    words = ["plink2", "--bfile", "r", "--maf", "0.01", "--pca", "10", "--threads", "2"]
    subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    theirs = np.loadtxt(tmp_path / "plink2.eigenvec", usecols=range(-10, 0))
    assert correlations(fitted.filter(like="pc").to_numpy(), theirs).min() > 0.9999


def test_the_published_panel_s_example(cairs, data, tmp_path):
    panel = read(data / "ancestry/published_panel.tsv.gz")
    panel = panel.assign(effect_allele=panel.alt_grch37, other_allele=panel.ref_grch37)
    write(panel.rename(columns={"alt_freq": "frequency"}), tmp_path / "panel_sites.tsv")
    people = read(data / "ancestry/published_pcs.tsv").rename(columns={"super_population": "group"})
    centroids = people.groupby("group")[PCS].mean().reset_index().assign(kind="centroid")
    write(pd.concat([centroids, people.assign(kind="cluster")]), tmp_path / "panel_points.tsv")
    write(panel[:1].assign(weight=1, **dict.fromkeys(FREQUENCIES, 0.5)), tmp_path / "weights.tsv")
    write(
        centroids.assign(effect=0.4, sd=1, intercept=0, pc1=0, pc2=0, pc3=0, pc4=0),
        tmp_path / "groups.tsv",
    )
    genetics = {key: f"{key}.tsv" for key in ("groups", "weights", "panel_sites", "panel_points")}
    manifest = {"format": 1, "name": "published", "risk": {"form": "cairs"}, "genetics": genetics}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))

    found = cairs.frame("ancestry", "-m", tmp_path, data / "genomes/cgi433/cgi433.bcf")
    person = found.set_index("sample_id").loc["NA19238"]
    assert person.sites == 1307
    assert np.allclose(list(person[PCS]), [0.032175, -0.004282, 0.002089, 0.003025], 0, 5e-7)
    assert np.allclose(list(person[GROUPS]), [0.9492, 0, 0, 0, 0.0508], 0, 5e-5)
    assert person.distance == pytest.approx(0.00252, abs=5e-6)
    # One pass clips the expected frequencies at the centroids, and not at the person's own PCs.
    assert person.pc_error == pytest.approx(0.00759, abs=1e-5)
    assert person.misfit == pytest.approx(0.9409, abs=5e-4)
    assert (found.status == "ok").all()

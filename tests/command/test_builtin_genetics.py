"""The built-in models' genetic tables, and the demo cohort that is drawn from them."""

import gzip
import subprocess

import numpy as np
import pandas as pd
import pytest
from populations import (
    GROUPS,
    PCS,
    demo_simulation,
    draw,
    names,
    read,
    risks,
    write,
    write_bed,
)

PEOPLE = 10_000
ANCESTRIES = {group: np.eye(5)[index] for index, group in enumerate(GROUPS)}
ANCESTRIES["afr+eur"] = np.array([0.5, 0, 0, 0.5, 0])
ANCESTRIES["any mix"] = np.random.RandomState(1).dirichlet([0.7] * 5, PEOPLE)


@pytest.mark.parametrize(("seed", "ancestry"), enumerate(ANCESTRIES))
def test_prs_z_is_standard_at_every_ancestry(cairs, tmp_path, seed, ancestry):
    sites = demo_simulation.model_sites(["cad"])
    copies = draw(sites, np.broadcast_to(ANCESTRIES[ancestry], (PEOPLE, 5)), seed)
    found = risks(cairs, "cad", write_bed(tmp_path / "cohort.bed", sites, copies))
    multiplier = np.log1p(-found.integrated_risk) / np.log1p(-found.clinical_risk)
    assert (found.status == "ok").all()
    assert abs(found.prs_z.mean()) < 0.05
    assert abs(found.prs_z.std() - 1) < 0.1
    assert abs(multiplier.mean() - 1) < 0.03

    alone = write_bed(tmp_path / "alone.bed", sites, copies[:, 77:78], ["P77"])
    assert risks(cairs, "cad", alone).iloc[0].equals(found.iloc[77])


@pytest.mark.parametrize("model", ["cad", "crc"])
def test_both_builds_give_the_same_bits(cairs, demo, tmp_path, model):
    later = demo_simulation.model_sites([model], "grch38")
    copies = draw(later, np.eye(5), seed=1)
    positions = pd.concat(map(demo_simulation.read, [f"{model}_weights", "panel_sites"]))
    positions = positions.drop_duplicates(["chr", "pos_grch38"]).set_index(["chr", "pos_grch38"])
    moved = positions.loc[list(zip(later.chr, later.pos))].reset_index()
    exchanged = (moved.ref_grch37 == later.alt).to_numpy()
    assert exchanged.sum() == {"cad": 2, "crc": 0}[model]
    earlier = later.assign(pos=moved.pos_grch37)
    earlier.loc[exchanged, ["ref", "alt"]] = later.loc[exchanged, ["alt", "ref"]].to_numpy()
    results = []
    people = [f"SIM00{number}" for number in range(1, 6)]
    for sites, calls in (
        (later, copies),
        (earlier, np.where(exchanged[:, None], 2 - copies, copies)),
    ):
        (tmp_path / "p.vcf").write_text(demo_simulation.vcf_text(sites, calls, people))
        words = ["risk", "-m", model, "-p", demo / "patients.csv", tmp_path / "p.vcf"]
        results.append(cairs.frame(*words)[:5])
    assert (results[0].coverage == 1).all()
    assert results[0].equals(results[1])


@pytest.mark.parametrize("build", ["grch37", "grch38"])
@pytest.mark.parametrize("model", ["cad", "crc"])
def test_an_absent_site_is_that_build_s_reference(cairs, demo, tmp_path, model, build):
    sites = demo_simulation.model_sites([model], build)
    weights = demo_simulation.read(f"{model}_weights")
    copies = draw(sites, np.eye(5)[[3]], seed=2)
    unknown = sites.pos.isin(weights[f"pos_{build}"][weights[f"ref_{build}"].isna()]).to_numpy()
    copies[sites.rsid.isin(["rs651007", "rs167479"]) | unknown] = 0
    absent = copies[:, 0] == 0
    results = []
    for kept, flags in (~unknown, []), (~absent, ["--absent-is-reference"]):
        (tmp_path / "p.vcf").write_text(
            demo_simulation.vcf_text(sites[kept], copies[kept], ["SIM001"])
        )
        words = ["risk", "-m", model, "-p", demo / "patients.csv", tmp_path / "p.vcf", *flags]
        results.append(cairs.frame(*words).loc[0, ["prs_z", "coverage"]].tolist())
    assert unknown.sum() == {"cad": 0, "crc": 19}[model]
    assert results[0] == results[1]


def test_the_demo_is_what_its_generator_makes(cairs, demo, tmp_path):
    demo_simulation.write_demo(tmp_path)
    made, kept = (folder / "cohort.vcf.gz" for folder in (tmp_path, demo))
    assert gzip.decompress(made.read_bytes()) == gzip.decompress(kept.read_bytes())
    assert (tmp_path / "patients.csv").read_text() == (demo / "patients.csv").read_text()
    assert cairs.frame("ancestry", kept)[GROUPS][:30].idxmax(axis=1).tolist() == GROUPS * 6
    for model in "cad", "crc":
        found = cairs.frame("risk", "-m", model, "-p", demo / "patients.csv", kept)
        assert (found.status == "ok").all()


def test_real_genomes_in_grch38_fall_in_their_groups(cairs, data):
    """The panel was fitted in GRCh37. This file holds only a tenth of its sites."""
    found = cairs.frame("ancestry", data / "genomes/pgs586_3202/PGS000586_GRCh38.vcf.gz")
    found = found.merge(read(data / "genomes/kg2504/labels.tsv")).query("group != 'AMR'")
    assert (found[GROUPS].idxmax(axis=1).str.upper() == found.group).mean() > 0.98


def test_the_tables_are_what_the_script_makes(cairs, root, data, tmp_path):
    builtin = root / "lib" / "model" / "builtin"
    subprocess.run([builtin / "regenerate", cairs.path, data, tmp_path], check=True)
    made = list(tmp_path.iterdir())
    assert len(made) == 6
    for path in made:
        pd.testing.assert_frame_equal(read(path), read(builtin / path.name), rtol=1e-12)


@pytest.mark.parametrize(("model", "sites"), [("cad", 233), ("crc", 138)])
def test_the_figures_are_the_published_ones(data, model, sites):
    published = read(data / "builtin/score_distributions.tsv").query("score == @model")
    groups = demo_simulation.read(f"{model}_groups")
    centroids = demo_simulation.read("panel_points")[PCS][:5]
    means = groups.intercept + (groups[PCS] * centroids).sum(axis=1)
    assert len(demo_simulation.read(f"{model}_weights")) == sites
    assert np.allclose(means, published.mean_from_freq, rtol=0, atol=1e-4)
    assert np.allclose(groups.sd, published.sd_empirical.fillna(published.sd_independent), 0, 1e-4)


def simulated(group, count):
    sites = demo_simulation.model_sites(["cad"])
    return sites, draw(sites, np.broadcast_to(ANCESTRIES[group], (count, 5)), seed=3)


LPA = ["rs10455872", "rs186696265"]


@pytest.mark.parametrize("is_absent", [False, True])
@pytest.mark.parametrize(("group", "status"), [("eur", "clinical_only"), ("eas", "ok")])
def test_coverage_is_at_the_person_s_own_ancestry(cairs, tmp_path, group, status, is_absent):
    """These two sites hold a twelfth of a European's variance, and hardly any in East Asia."""
    sites, copies = simulated(group, 20)
    lost = sites.rsid.isin(LPA).to_numpy()
    copies[lost] = demo_simulation.MISSING
    kept = ~(lost & is_absent)
    cohort = write_bed(tmp_path / "cohort.bed", sites[kept], copies[kept])
    found = risks(cairs, "cad", cohort)
    weights = demo_simulation.read("cad_weights")
    frequencies = weights[demo_simulation.FREQUENCIES]
    variances = (frequencies * (1 - frequencies)).mul(weights.weight_cad**2, axis=0)
    fractions = cairs.frame("ancestry", cohort)[GROUPS].to_numpy()
    missed = fractions @ variances[weights.rsid.isin(LPA)].sum() / (fractions @ variances.sum())
    assert np.allclose(found.coverage, 1 - missed, rtol=0, atol=1e-9)
    assert (found.status == status).all()


def imputed(folder, known, count, info="."):
    """A VCF whose dosages at the score's sites are right with this chance and else the mean, with
    those dosages and their weights; and a PLINK set of the true calls."""
    sites, copies = simulated("eur", count)
    weights = demo_simulation.read("cad_weights").set_index("pos_grch38").weight_cad
    weights = weights.reindex(sites.pos, fill_value=0).to_numpy()
    chances = np.where(weights != 0, known, 1)[:, None]
    is_known = np.random.RandomState(4).random_sample(copies.shape) < chances
    dosages = np.where(is_known, copies, 2 * sites[["af_eur"]].to_numpy()).round(3)
    lines = ["##fileformat=VCFv4.2", "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"]
    lines[1] += "".join(f" {name}" for name in names(count))
    for site, row in zip(sites.itertuples(), dosages):
        fixed = f"{site.chr} {site.pos} . {site.ref} {site.alt} . . {info} DS"
        lines.append(" ".join([fixed, *map(str, row)]))
    (folder / "imputed.vcf").write_text("\n".join(lines).replace(" ", "\t") + "\n")
    return folder / "imputed.vcf", dosages, weights, write_bed(folder / "true.bed", sites, copies)


def test_the_error_of_prs_z_includes_the_imputation_s(cairs, tmp_path):
    path, dosages, weights, true = imputed(tmp_path, 0.9, 300)
    found, exact = (risks(cairs, "cad", each, people=names(300)) for each in (path, true))
    frequencies = demo_simulation.model_sites(["cad"])[demo_simulation.FREQUENCIES].to_numpy()
    variances = weights**2 @ (2 * frequencies * (1 - frequencies))
    own = cairs.frame("ancestry", path)[GROUPS].to_numpy() @ variances
    blurs = weights**2 @ (dosages % 1 * (1 - dosages % 1)) / own
    assert np.allclose(found.imputation_quality, 1 - blurs, rtol=0, atol=1e-4)
    assert (exact.imputation_quality == 1).all()
    # It is a lower bound, and these dosages are as far from meeting it as any.
    assert 0.6 < found.prs_z_error.mean() / (found.prs_z - exact.prs_z).std() < 1

    (tmp_path / "one.txt").write_text("P7\n")
    alone = risks(cairs, "cad", path, "--keep", tmp_path / "one.txt", people=["P7"])
    assert alone.iloc[0].equals(found.iloc[7])
    for kernel in ("portable", "auto"):
        for piece in (1, 2):
            flags = ["--piece", f"{piece}/2", "--piece-share", "--kernel", kernel, "--save-piece"]
            cairs(
                "risk",
                "-m",
                "cad",
                "-p",
                path.with_suffix(".patients"),
                path,
                *flags,
                tmp_path / f"{piece}.piece",
            )
        merged = risks(cairs, "cad", tmp_path / "1.piece", tmp_path / "2.piece", people=names(300))
        assert merged.equals(found)


def test_a_poorly_imputed_score_is_withheld_now_and_when_stored(cairs, tmp_path):
    path = imputed(tmp_path, 0.2, 1)[0]
    (found,) = risks(cairs, "cad", path, people=["P0"]).itertuples()
    assert found.status == "clinical_only"
    assert "uncertain imputed dosages" in found.reason
    kept = risks(cairs, "cad", path, "--min-coverage", 0.3, "--store-genetics", people=["P0"])
    assert kept.status[0] == "ok"
    later = read(path.with_suffix(".patients")).assign(genetics=kept.genetics)
    again = cairs.frame("risk", "-m", "cad", "-p", write(later, tmp_path / "later.tsv"))
    assert (again.status[0], again.reason[0]) == (found.status, found.reason)


def test_the_r2_of_a_batch_of_one_withholds_nothing(cairs, tmp_path):
    """An imputer that was given one person writes 0 wherever they are homozygous."""
    path = imputed(tmp_path, 1, 1, info="R2=0")[0]
    assert risks(cairs, "cad", path, people=["P0"]).status[0] == "ok"


def test_a_site_with_exchanged_alleles_is_named(cairs, tmp_path):
    sites, copies = simulated("eur", 60)
    risks(cairs, "cad", write_bed(tmp_path / "sound.bed", sites, copies))
    words = ["risk", "-m", "cad", "-p", tmp_path / "sound.patients"]
    assert "exchanged alleles" not in cairs(*words, tmp_path / "sound.bed").stderr
    copies[sites.rsid == LPA[1]] = 2 - copies[sites.rsid == LPA[1]]
    summary = cairs(*words, write_bed(tmp_path / "exchanged.bed", sites, copies)).stderr
    assert f"exchanged alleles or strands; the heaviest is {LPA[1]}" in summary

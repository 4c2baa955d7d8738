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
    read,
    risks,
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

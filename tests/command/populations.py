"""Simulated populations and PLINK files, for the tests of ancestry and of building models."""

import importlib.util
from pathlib import Path

import numpy as np
import pandas as pd

spec = importlib.util.spec_from_file_location(
    "demo_simulation", Path(__file__).resolve().parents[2] / "examples" / "demo" / "simulate.py"
)
demo_simulation = importlib.util.module_from_spec(spec)
spec.loader.exec_module(demo_simulation)

GROUPS = demo_simulation.GROUPS
FREQUENCIES = demo_simulation.FREQUENCIES
MISSING = demo_simulation.MISSING
PCS = ["pc1", "pc2", "pc3", "pc4"]


def read(path):
    return pd.read_csv(path, sep="\t", float_precision="round_trip")


def write(frame, path):
    frame.to_csv(path, sep="\t", index=False, na_rep="NA")
    return path


def draw(sites, fractions, seed, missing=0):
    return demo_simulation.draw(sites, fractions, np.random.RandomState(seed), missing)


def each_group(count):
    """The fractions of `count` people of each group in turn."""
    return np.eye(5).repeat(count, axis=0)


def names(count):
    return [f"P{number}" for number in range(count)]


def drifted_sites(count, seed):
    """SNPs whose five groups' frequencies have drifted apart, by Balding and Nichols's model."""
    source = np.random.RandomState(seed)
    start = source.uniform(0.1, 0.9, (count, 1))
    drift = np.array([0.16, 0.06, 0.12, 0.09, 0.04])
    sites = pd.DataFrame({"chr": 1 + np.arange(count) * 22 // count})
    sites = sites.assign(pos=1000 * np.arange(1, count + 1), rsid=None, ref="A", alt="G")
    sites[FREQUENCIES] = source.beta(start * (1 / drift - 1), (1 - start) * (1 / drift - 1))
    return sites


def write_bed(path, sites, copies, people=None):
    people = names(copies.shape[1]) if people is None else people
    codes = np.array([3, 2, 0, 1], np.uint8)[np.pad(copies, [(0, 0), (0, -len(people) % 4)])]
    packed = codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
    path.write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    rows = (f"{s.chr}\t{s.chr}:{s.pos}\t0\t{s.pos}\t{s.alt}\t{s.ref}\n" for s in sites.itertuples())
    path.with_suffix(".bim").write_text("".join(rows))
    path.with_suffix(".fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in people))
    return path


def read_bed(path):
    """Sites, copies of the first allele, and people."""
    columns = ["chr", "id", "cm", "pos", "alt", "ref"]
    sites = pd.read_csv(path.with_suffix(".bim"), sep="\t", names=columns)
    people = np.array([row.split()[1] for row in path.with_suffix(".fam").read_text().splitlines()])
    packed = np.fromfile(path, np.uint8, offset=3).reshape(len(sites), -1, 1)
    codes = (packed >> np.array([0, 2, 4, 6], np.uint8) & 3).reshape(len(sites), -1)
    return sites, np.array([2, MISSING, 1, 0], np.uint8)[codes[:, : len(people)]], people


def write_weights(path, sites, build="GRCh37", **weights):
    """A scoring file on ALT, with a score for each keyword."""
    frame = pd.DataFrame({"chr_name": sites.chr, "chr_position": sites.pos})
    frame = frame.assign(effect_allele=sites.alt, other_allele=sites.ref)
    frame = frame.assign(**{f"effect_weight_{name}": values for name, values in weights.items()})
    path.write_text(f"#genome_build={build}\n" + frame.to_csv(sep="\t", index=False))
    return path


def risks(cairs, model, genotypes, *flags, people=None, **keywords):
    """The risk table of everyone in a PLINK set, all given the same clinical inputs."""
    if people is None:
        people = [row.split()[1] for row in genotypes.with_suffix(".fam").read_text().splitlines()]
    patients = pd.DataFrame({"sample_id": people, "age": 55, "sex": "male", "race": "white"})
    patients = patients.assign(total_cholesterol=213, hdl_cholesterol=50, systolic_bp=120)
    for column in ["bp_treated", "smoker", "diabetes", "prior_ascvd"]:
        patients[column] = "no"
    path = write(patients, genotypes.with_suffix(".patients"))
    return cairs.frame("risk", "-m", model, "-p", path, genotypes, *flags, **keywords)

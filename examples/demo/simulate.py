"""Make the demo's cohort: people who do not exist, drawn from the built-in models' frequencies.

    python3 examples/demo/simulate.py examples/demo

Sites are independent, and each allele comes from a group in proportion to the person's ancestry.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TABLES = Path(__file__).resolve().parents[2] / "lib" / "model" / "builtin"
GROUPS = ["afr", "amr", "eas", "eur", "sas"]
FREQUENCIES = [f"af_{group}" for group in GROUPS]
PEOPLE = 40
MISSING = 3


def read(name: str) -> pd.DataFrame:
    """Read one of the built-in models' tables."""
    return pd.read_csv(TABLES / f"{name}.tsv", sep="\t")


def model_sites(models: list[str], build: str = "grch38") -> pd.DataFrame:
    """List the sites as `chr pos rsid ref alt`, with ALT's frequency in each group."""
    panel = read("panel_sites")
    centroids = read("panel_points").query("kind == 'centroid'").filter(regex="^pc").to_numpy()
    shifts = panel.filter(regex="^loading").to_numpy() @ centroids.T / 2
    panel[FREQUENCIES] = (panel[["frequency"]].to_numpy() + shifts).clip(0, 1)
    sites = pd.concat([*(read(f"{model}_weights") for model in models), panel], ignore_index=True)
    sites = sites.rename(columns={f"pos_{build}": "pos"}).drop_duplicates(["chr", "pos"])
    # Where REF is not known, the other allele is written in its place.
    is_reference = sites.effect_allele == sites[f"ref_{build}"]
    sites["ref"] = sites.effect_allele.where(is_reference, sites.other_allele)
    sites["alt"] = sites.other_allele.where(is_reference, sites.effect_allele)
    sites.loc[is_reference, FREQUENCIES] = 1 - sites.loc[is_reference, FREQUENCIES]
    columns = ["chr", "pos", "rsid", "ref", "alt", *FREQUENCIES]
    return sites[columns].sort_values(["chr", "pos"], ignore_index=True)


def draw(
    sites: pd.DataFrame, fractions: NDArray, source: np.random.RandomState, missing: float = 0
) -> NDArray[np.uint8]:
    """Draw copies of ALT, sites by people, for people with these rows of five fractions."""
    copies = np.empty((len(sites), len(fractions)), np.uint8)
    for row, frequencies in zip(copies, sites[FREQUENCIES].to_numpy()):
        chance = fractions @ frequencies
        value = source.random_sample(len(row))
        row[:] = (value < chance * chance).view(np.uint8) + (value < chance * (2 - chance))
        if missing:
            row[source.random_sample(len(row)) < missing] = MISSING
    return copies


def vcf_text(sites: pd.DataFrame, copies: NDArray[np.uint8], people: list[str]) -> str:
    """Write the calls as a VCF."""
    calls = np.array(["0/0", "0/1", "1/1", "./."])
    lines = [
        "##fileformat=VCFv4.2",
        "##source=simulated from allele frequencies: these people do not exist",
        *(f"##contig=<ID={name}>" for name in sites.chr.unique()),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *people]),
    ]
    for site, row in zip(sites.fillna(".").itertuples(), copies):
        fixed = f"{site.chr}\t{site.pos}\t{site.rsid}\t{site.ref}\t{site.alt}\t.\t.\t.\tGT"
        lines.append("\t".join([fixed, *calls[row]]))
    return "\n".join(lines) + "\n"


def patients(people: list[str], races: list[str], source: np.random.RandomState) -> pd.DataFrame:
    """Draw plausible inputs for both models. Nobody has had either disease."""

    def measure(mean: float, sd: float, low: float, high: float) -> NDArray:
        return source.normal(mean, sd, len(people)).clip(low, high).round().astype(int)

    def flag(share: float) -> NDArray:
        return np.where(source.random_sample(len(people)) < share, "yes", "no")

    columns = {
        "sample_id": people,
        "age": measure(58, 8, 45, 75),
        "sex": source.choice(["female", "male"], len(people)),
        "race": races,
        "total_cholesterol": measure(205, 32, 140, 300),
        "hdl_cholesterol": measure(52, 12, 28, 95),
        "systolic_bp": measure(128, 14, 98, 180),
        "bp_treated": flag(0.3),
        "smoker": flag(0.15),
        "diabetes": flag(0.1),
        "prior_ascvd": "no",
        "family_history": flag(0.1),
        "endoscopy": flag(0.5),
        "prior_crc": "no",
    }
    return pd.DataFrame(columns)


def write_demo(folder: Path) -> None:
    """Write cohort.vcf.gz and patients.csv: most people of one group, and a fifth of two."""
    source = np.random.RandomState(2025)
    people = [f"SIM{number:03}" for number in range(1, PEOPLE + 1)]
    groups = np.arange(PEOPLE) % 5
    fractions = np.eye(5)[groups]
    mixed = slice(PEOPLE * 4 // 5, None)
    fractions[mixed] = 0.6 * fractions[mixed] + 0.4 * np.eye(5)[(groups[mixed] + 3) % 5]
    sites = model_sites(["cad", "crc"])
    text = vcf_text(sites, draw(sites, fractions, source, missing=0.001), people)
    (folder / "cohort.vcf.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    races = [["black", "hispanic", "asian", "white", "asian"][group] for group in groups]
    patients(people, races, source).to_csv(folder / "patients.csv", index=False)


if __name__ == "__main__":
    write_demo(Path(sys.argv[1]))

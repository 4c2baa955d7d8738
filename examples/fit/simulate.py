"""Write a simulated multi-ancestry cohort with known effects into a folder. Nobody here is real.

Two traits, each the sum of its own unlinked SNPs, raise the hazard of one disease. Each trait has
two simulated GWAS, and each GWAS a better and a worse candidate score.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

GROUPS = ["AFR", "AMR", "EAS", "EUR", "SAS"]
GROUP_SHARES = [0.2, 0.15, 0.15, 0.35, 0.15]
LOG_HAZARD_PER_SD = np.array([0.35, 0.45, 0.45, 0.55, 0.5])
TRAIT_LOADINGS = {"disease": 0.8, "lipids": 0.6}
# Log odds ratios of the score per SD, family history and endoscopy, in women and in men.
COLORECTAL = np.array([[0.35, 0.2, -0.3], [0.5, 0.45, -0.5]])
PEOPLE, REFERENCE_PEOPLE, SNPS, TRAIT_SNPS = 100_000, 5_000, 800, 100

Numbers = NDArray[np.float64]
random = np.random.default_rng(1)
ancestral = random.uniform(0.15, 0.85, SNPS)
frequencies = random.beta(6 * ancestral, 6 * (1 - ancestral), (5, SNPS)).clip(0.02, 0.98)
sites = pd.DataFrame(
    {"chr_name": np.arange(SNPS) % 20 + 1, "chr_position": np.arange(SNPS) * 50_000 + 1_000_000}
)


def draw_genotypes(prefix: Path, ids: list[str], fractions: Numbers) -> NDArray[np.uint8]:
    """Write a PLINK set, and return the copies at the traits' SNPs."""
    mixes, mix_of = np.unique(fractions, axis=0, return_inverse=True)
    limits = (mixes @ frequencies * 2**16).astype(np.uint16)
    copies = np.empty((SNPS, len(ids)), np.uint8)
    for snp in range(SNPS):
        draws = random.integers(2**16, size=(2, len(ids)), dtype=np.uint16)
        copies[snp] = (draws < limits[:, snp][mix_of.ravel()]).sum(axis=0, dtype=np.uint8)
    codes = 3 - copies - (copies == 2)
    packed = codes[:, 0::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    lines = (f"{chromosome}\t.\t0\t{position}\tG\tA\n" for chromosome, position in sites.to_numpy())
    prefix.with_suffix(".bim").write_text("".join(lines))
    prefix.with_suffix(".fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in ids))
    return copies[: 2 * TRAIT_SNPS]


def write_scores(path: Path, columns: dict[str, Numbers]) -> None:
    """Write a scoring file with a column for each score."""
    table = sites[: 2 * TRAIT_SNPS].assign(effect_allele="G", other_allele="A")
    table = table.assign(**{f"effect_weight_{name}": values for name, values in columns.items()})
    path.write_text("#genome_build=GRCh37\n" + table.to_csv(sep="\t", index=False))


def write_candidates(folder: Path, traits: dict[str, Numbers]) -> None:
    """Write noisy estimates of each trait's weights, and the table that says which is which."""
    columns, rows = {}, []
    for trait, weights in traits.items():
        for gwas in ("a", "b"):
            estimate = weights + (weights != 0) * random.normal(0, 0.5, len(weights))
            worse = estimate + (weights != 0) * random.normal(0, 1.5, len(weights))
            for quality, values in (("better", estimate), ("worse", worse)):
                columns[f"{trait}_{gwas}_{quality}"] = values / 20
                rows.append({"score": f"{trait}_{gwas}_{quality}", "gwas": gwas, "trait": trait})
    write_scores(folder / "candidates.txt", columns)
    pd.DataFrame(rows).to_csv(folder / "candidates.tsv", sep="\t", index=False)


def standardise(weights: Numbers, copies: NDArray[np.uint8], fractions: Numbers) -> Numbers:
    """Return each person's score in each group's SDs, about the mean at their own ancestry."""
    shares = frequencies[:, : len(weights)]
    centred = np.einsum("s,sp->p", weights, copies) - fractions @ (2 * shares @ weights)
    return np.outer(centred, 1 / np.sqrt(2 * shares * (1 - shares) @ weights**2))


def follow(people: pd.DataFrame, term: Numbers, variance: Numbers) -> pd.DataFrame:
    """Give each person a true ten-year clinical risk, a history and a follow-up."""
    predictor = 0.04 * (people.age - 60) + 0.4 * (people.sex == "male")
    hazard = 0.0065 * np.exp(predictor + random.normal(0, 0.3, PEOPLE))
    own_hazard = hazard * np.exp(term - variance / 2)
    onset = random.exponential(1 / own_hazard)
    last_seen = random.uniform(6, 14, PEOPLE)
    return people.assign(
        family=np.where(np.arange(PEOPLE) < PEOPLE // 10, np.arange(PEOPLE) // 2 + 1, 0),
        clinical_risk=-np.expm1(-10 * hazard).round(6),
        lipid_treated=(random.random(PEOPLE) < 0.05).astype(int),
        prior_ascvd=(random.exponential(1 / own_hazard) < 2).astype(int),
        time=np.minimum(onset, last_seen).round(4),
        event=(onset < last_seen).astype(int),
        true_term=term.round(5),
    )


def sample_colorectal(people: pd.DataFrame, z: Numbers) -> pd.DataFrame:
    """Return a case-control table in which the two studies have different shares of cases."""
    history = random.random(PEOPLE) < 0.1
    endoscopy = random.random(PEOPLE) < np.where(people.age < 50, 0.2, 0.55)
    effects = COLORECTAL[(people.sex == "male").to_numpy(int)]
    log_odds = (effects * np.column_stack([z, history, endoscopy])).sum(axis=1)
    log_odds += 0.03 * (people.age - 60) - 3 + 0.5 * (people.study == "north")
    cases = random.logistic(size=PEOPLE) < log_odds
    table = people.assign(family_history=history, endoscopy=endoscopy, event=cases.astype(int))
    return table[cases | (random.random(PEOPLE) < 0.15)]


def main(folder: Path) -> None:
    """Write every file."""
    folder.mkdir(parents=True, exist_ok=True)
    labels = pd.DataFrame({"sample_id": [f"REF{i}" for i in range(REFERENCE_PEOPLE)]})
    groups = np.arange(REFERENCE_PEOPLE) % 5
    labels.assign(group=np.take(GROUPS, groups)).to_csv(
        folder / "labels.tsv", sep="\t", index=False
    )
    draw_genotypes(folder / "reference", list(labels.sample_id), np.eye(5)[groups])

    fractions = np.eye(5)[random.choice(5, PEOPLE, p=GROUP_SHARES)]
    fractions[-PEOPLE // 20 :] = [0.5, 0, 0, 0.5, 0]
    people = pd.DataFrame({"sample_id": [f"SIM{i}" for i in range(PEOPLE)]}).assign(
        age=random.integers(40, 80, PEOPLE),
        sex=random.choice(["female", "male"], PEOPLE),
        study=random.choice(["north", "south"], PEOPLE),
    )
    copies = draw_genotypes(folder / "cohort", list(people.sample_id), fractions)
    traits = {
        trait: random.normal(size=2 * TRAIT_SNPS) * (np.arange(2 * TRAIT_SNPS) % 2 == place)
        for place, trait in enumerate(TRAIT_LOADINGS)
    }
    write_candidates(folder, traits)
    weights = np.array(list(TRAIT_LOADINGS.values())) @ np.array(list(traits.values()))
    term = (standardise(weights, copies, fractions) * fractions) @ LOG_HAZARD_PER_SD
    cohort = follow(people, term, (fractions @ LOG_HAZARD_PER_SD) ** 2)
    cohort.to_csv(folder / "cohort.tsv", sep="\t", index=False)

    write_scores(folder / "colorectal.txt", {"colorectal": traits["disease"] / 20})
    z = (standardise(traits["disease"], copies, fractions) * fractions).sum(axis=1)
    sample_colorectal(people, z).to_csv(folder / "case_control.tsv", sep="\t", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

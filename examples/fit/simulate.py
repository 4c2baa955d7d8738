"""Write a simulated multi-ancestry cohort with known effects into a folder. Nobody here is real.

Usage: simulate.py FOLDER [PEOPLE]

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
REFERENCE_PEOPLE, SNPS, TRAIT_SNPS = 5_000, 800, 100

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
    mix_of = mix_of.ravel()
    for snp in range(SNPS):
        draws = random.integers(2**16, size=(2, len(ids)), dtype=np.uint16)
        copies[snp] = (draws < limits[:, snp][mix_of]).sum(axis=0, dtype=np.uint8)
    codes = np.pad(3 - copies - (copies == 2), [(0, 0), (0, -len(ids) % 4)])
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
    count, row = len(people), np.arange(len(people))
    predictor = 0.04 * (people.age - 60) + 0.4 * (people.sex == "male")
    hazard = 0.0065 * np.exp(predictor + random.normal(0, 0.3, count))
    own_hazard = hazard * np.exp(term - variance / 2)
    onset = random.exponential(1 / own_hazard)
    last_seen = random.uniform(6, 14, count)
    return people.assign(
        family=np.where(row < count // 10, row // 2 + 1, 0),
        clinical_risk=-np.expm1(-10 * hazard).round(6),
        lipid_treated=(random.random(count) < 0.05).astype(int),
        prior_ascvd=(random.exponential(1 / own_hazard) < 2).astype(int),
        time=np.minimum(onset, last_seen).round(4),
        event=(onset < last_seen).astype(int),
        true_term=term.round(5),
    )


def write_colorectal(folder: Path, people: pd.DataFrame, z: Numbers) -> None:
    """Write cases and controls, five years' follow-up of other people, and everyone's rates."""
    count, male = len(people), (people.sex == "male").to_numpy(int)
    history = random.random(count) < 0.1
    endoscopy = random.random(count) < 0.45
    ratio = np.exp((COLORECTAL[male] * np.column_stack([z, history, endoscopy])).sum(axis=1))
    people = people.assign(family_history=history.astype(int), endoscopy=endoscopy.astype(int))

    odds = 0.03 * ratio * np.exp(0.03 * (people.age - 60) + 0.5 * (people.study == "north"))
    cases = random.random(count) < odds / (1 + odds)
    is_fresh = np.arange(count) % 4 == 0
    sampled = people.assign(event=cases.astype(int))[
        ~is_fresh & (cases | (random.random(count) < 0.1))
    ]
    sampled.to_csv(folder / "case_control.tsv", sep="\t", index=False)

    # The baseline hazard and the mortality change with sex alone, so risk has a closed form.
    baseline, mortality = np.array([0.001, 0.0013]), np.array([0.01, 0.015])
    hazard, either = baseline[male] * ratio, baseline[male] * ratio + mortality[male]
    first = random.exponential(1 / either)
    followed = people.assign(
        prior_crc=0,
        time=np.minimum(first, 5).round(4),
        event=(first < 5) * np.where(random.random(count) < hazard / either, 1, 2),
        true_risk=(hazard / either * -np.expm1(-5 * either)).round(7),
    )
    followed[is_fresh].to_csv(folder / "followed.tsv", sep="\t", index=False)
    incidence = np.bincount(male, hazard) / np.bincount(male)
    rates = pd.DataFrame(
        {"sex": ["female", "male"], "incidence": incidence, "mortality": mortality}
    )
    rates.merge(pd.DataFrame({"age": range(40, 90)}), "cross").to_csv(
        folder / "rates.tsv", sep="\t", index=False
    )


def main(folder: Path, count: int) -> None:
    """Write every file."""
    folder.mkdir(parents=True, exist_ok=True)
    labels = pd.DataFrame({"sample_id": [f"REF{i}" for i in range(REFERENCE_PEOPLE)]})
    groups = np.arange(REFERENCE_PEOPLE) % 5
    labels.assign(group=np.take(GROUPS, groups)).to_csv(
        folder / "labels.tsv", sep="\t", index=False
    )
    draw_genotypes(folder / "reference", list(labels.sample_id), np.eye(5)[groups])
    traits = {
        trait: random.normal(size=2 * TRAIT_SNPS) * (np.arange(2 * TRAIT_SNPS) % 2 == place)
        for place, trait in enumerate(TRAIT_LOADINGS)
    }
    write_candidates(folder, traits)
    write_scores(folder / "colorectal.txt", {"colorectal": traits["disease"] / 20})

    fractions = np.eye(5)[random.choice(5, count, p=GROUP_SHARES)]
    fractions[-count // 20 :] = [0.5, 0, 0, 0.5, 0]
    people = pd.DataFrame({"sample_id": [f"SIM{i}" for i in range(count)]}).assign(
        age=random.integers(40, 80, count),
        sex=random.choice(["female", "male"], count),
        study=random.choice(["north", "south"], count),
    )
    copies = draw_genotypes(folder / "cohort", list(people.sample_id), fractions)
    weights = np.array(list(TRAIT_LOADINGS.values())) @ np.array(list(traits.values()))
    term = (standardise(weights, copies, fractions) * fractions) @ LOG_HAZARD_PER_SD
    cohort = follow(people, term, (fractions @ LOG_HAZARD_PER_SD) ** 2)
    cohort.to_csv(folder / "cohort.tsv", sep="\t", index=False)
    z = (standardise(traits["disease"], copies, fractions) * fractions).sum(axis=1)
    write_colorectal(folder, people, z)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 30_000)

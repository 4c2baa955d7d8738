"""Fitting an ancestry panel, as a whole `cairs model build`, beside plink2's PCA."""

from pathlib import Path

import cohorts
import numpy as np
from harness import CAIRS, Bench, agree, case


def write_weights(reference: Path, path: Path) -> None:
    """Write a score of 100 of the reference's sites, since a model must have one."""
    rows = [line.split() for line in reference.with_suffix(".bim").read_text().splitlines()[::1000]]
    lines = ["chr_name\tchr_position\teffect_allele\tother_allele\teffect_weight"]
    lines += [f"{row[0]}\t{row[3]}\t{row[4]}\t{row[5]}\t0.1" for row in rows]
    path.write_text("\n".join(lines) + "\n")


def unambiguous_sites(reference: Path) -> str:
    """List the SNPs that are not A/T or C/G, which are the ones that a panel takes."""
    rows = map(str.split, reference.with_suffix(".bim").read_text().splitlines())
    return "".join(f"{row[1]}\n" for row in rows if set(row[4:]) not in ({"A", "T"}, {"C", "G"}))


@case("panel")
def panel(bench: Bench) -> None:
    """Four PCs with every site's loadings, on the same sites."""
    reference = cohorts.reference_bed()
    write_weights(reference, bench.scratch / "weights.txt")
    (bench.peers / "panel.sites").write_text(unambiguous_sites(reference))
    command = ["plink2", "--bfile", reference.with_suffix(""), "--extract", "panel.sites"]
    command += ["--maf", 0.01, "--nonfounders", "--freq", "--pca", 4, "allele-wts"]
    peer = bench.peer("plink2", "panel", [*command, "--threads", bench.threads, "--out", "panel"])

    command = [CAIRS, "model", "build", "-w", "weights.txt", "--effect", 1.5, "-o", "model.cairs"]
    command += ["--labels", reference.with_suffix(".labels.tsv"), "--reference-build", "GRCh37"]
    command += ["--panel-sites", 100000, "--attachment", "reference_pcs=pcs.tsv"]
    ours = bench.ours([*command, "--threads", bench.threads, reference])
    if peer:
        found = np.loadtxt(bench.scratch / "pcs.tsv", skiprows=1, usecols=range(2, 6))
        theirs = np.loadtxt(bench.peers / "panel.eigenvec", usecols=range(-4, 0))
        correlations = np.corrcoef(found.T, theirs.T).diagonal(4)
        agree("the PCs' correlations", np.abs(correlations), np.ones(4), 1e-4)
    bench.report("panel, 2,504 x 100,000", ours, peer, 5)

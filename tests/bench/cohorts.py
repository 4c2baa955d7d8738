"""The simulated genotype and scoring files, each made when it is first asked for."""

import shlex
from pathlib import Path

from harness import dataset, program

SIMULATE = program("simulate")


def compressed_vcf(name: str, settings: str) -> Path:
    """Simulate a bgzipped VCF."""
    return dataset(name, f"{shlex.quote(str(SIMULATE))} vcf {settings} | bgzip -@2 > {name}")


def weights(name: str, variants: int, scores: int = 1, step: int = 1) -> Path:
    """A PGS Catalog file for a cohort of `variants`. Its twin for PLINK ends in .plink."""
    settings = [f"variants={variants}", f"scores={scores}", f"step={step}"]
    return dataset(f"{name}.txt", [SIMULATE, "weights", name, *settings])


def called_bed() -> Path:
    """50,000 people by 100,000 variants."""
    return dataset("called.bed", [SIMULATE, "bed", "called", "people=50000", "variants=100000"])


def called_pgen() -> Path:
    """The same hard calls as pgen."""
    source = called_bed().with_suffix("")
    return dataset("called.pgen", ["plink2", "--bfile", source, "--make-pgen", "--out", "called"])


def imputed_vcf() -> Path:
    """10,000 people by 50,000 variants, with GT:DS and a sixth of the dosages fractional."""
    return compressed_vcf("imputed.vcf.gz", "people=10000 variants=50000 fractional=0.167")


def imputed_pgen() -> Path:
    """The same dosages as pgen."""
    source = ["--vcf", imputed_vcf(), "dosage=DS"]
    return dataset("imputed.pgen", ["plink2", *source, "--make-pgen", "--out", "imputed"])


def imputed_bgen() -> Path:
    """The same dosages as BGEN 1.2 with 8 bits."""
    source = ["--pfile", imputed_pgen().with_suffix("")]
    export = ["--export", "bgen-1.2", "bits=8", "ref-first", "id-paste=iid"]
    return dataset("imputed.bgen", ["plink2", *source, *export, "--out", "imputed"])


def imputed_bcf() -> Path:
    """The same dosages as BCF."""
    return dataset("imputed.bcf", ["bcftools", "view", "-Ob", "-o", "imputed.bcf", imputed_vcf()])


def person_vcf() -> Path:
    """One person's 5,000,000 records, all called."""
    return compressed_vcf("person.vcf.gz", "people=1 variants=5000000 missing=0")


def reference_bed() -> Path:
    """2,504 people of five populations by 100,000 variants, with reference.labels.tsv."""
    settings = ["people=2504", "variants=100000", "groups=5"]
    return dataset("reference.bed", [SIMULATE, "bed", "reference", *settings])

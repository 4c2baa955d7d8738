"""Pieces on a real cluster of worker processes."""

import gzip
import os
import signal

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import cairs
import cairs.dask


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    settings["local_directory"] = tmp_path_factory.mktemp("dask")
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


def write_vcf(path, lines, people=slice(9, None)):
    rows = (line.split("\t") for line in lines)
    path.write_text("".join("\t".join(row[:9] + row[people]) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def chromosomes(demo):
    """The lines of a VCF for each chromosome of the simulated cohort."""
    lines = gzip.decompress((demo / "cohort.vcf.gz").read_bytes()).decode().splitlines()
    header = [line for line in lines if line.startswith("#")]
    found = {}
    for line in lines[len(header) :]:
        found.setdefault(line.split("\t", 1)[0], [*header]).append(line)
    return found


@pytest.fixture(scope="module")
def weights(chromosomes):
    records = [line.split("\t", 5) for lines in chromosomes.values() for line in lines]
    rows = [(*r[:2], r[4], r[3], (i % 17 - 8) / 7) for i, r in enumerate(records) if r[0][0] != "#"]
    names = ["chr_name", "chr_position", "effect_allele", "other_allele", "effect_weight"]
    return pd.DataFrame(rows, columns=names)


def assert_same_bits(found, expected):
    assert expected.select_dtypes(float).notna().any().all()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_a_worker_killed_in_a_piece_changes_no_bit(client, demo, chromosomes, tmp_path):
    files = [write_vcf(tmp_path / f"{name}.vcf", lines) for name, lines in chromosomes.items()]
    doomed, marker = files[len(files) // 2], tmp_path / "killed"

    def arm():
        """Makes the first worker to start on one file die inside the library."""
        real = cairs._calls.risk

        def die(*_):
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

        def risk(model, patients, genotypes, **options):
            progress = die if genotypes == [doomed] and not marker.exists() else None
            return real(model, patients, genotypes, progress=progress, **options)

        cairs._calls.risk = risk

    client.run(arm)
    patients = demo / "patients.csv"
    found = cairs.dask.risk(client, "cad", patients, files, folder=tmp_path / "pieces")
    assert marker.exists()
    assert_same_bits(found, cairs.risk("cad", patients, demo / "cohort.vcf.gz"))


def test_a_rerun_makes_only_what_is_missing_or_stale(client, demo, weights, tmp_path):
    def run(weights):
        steps = []
        inputs = client, demo / "cohort.vcf.gz", weights
        found = cairs.dask.score(
            *inputs, folder=tmp_path, pieces=4, progress=lambda *step: steps.append(step)
        )
        assert_same_bits(found, cairs.score(*inputs[1:]))
        return [fraction for stage, fraction in steps if stage == "saving pieces"]

    assert run(weights) == [0, 0.25, 0.5, 0.75, 1]
    lost, *kept = tmp_path.iterdir()
    inodes = [path.stat().st_ino for path in kept]
    lost.unlink()
    assert run(weights) == [0.75, 1]
    assert [path.stat().st_ino for path in kept] == inodes
    assert run(weights.assign(effect_weight=-weights["effect_weight"]))[0] == 0


def test_each_option_goes_to_the_pieces_or_to_the_merge(client, demo, tmp_path):
    inputs = "cad", demo / "patients.csv", demo / "cohort.vcf.gz"
    options = {"remove": ["SIM003"], "match_report": True, "ambiguous": "drop", "min_coverage": 0.5}
    for stated in ("no", "yes"):
        options["set"] = {"lipid_treated": stated}
        found = cairs.dask.risk(client, *inputs, folder=tmp_path, pieces=2, **options)
        assert_same_bits(found, cairs.risk(*inputs, **options))
        assert "match_report" in cairs.attachments(found)
        assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(cairs.ArgumentError, match="treads"):
        cairs.dask.risk(client, *inputs, folder=tmp_path / "never", treads=2)
    assert not (tmp_path / "never").exists()


def test_a_cohort_split_by_person_too(client, demo, chromosomes, tmp_path):
    batches = [
        [
            write_vcf(tmp_path / f"{name}.{i}.vcf", lines, part)
            for name, lines in chromosomes.items()
        ]
        for i, part in enumerate([slice(9, 19), slice(19, None)])
    ]
    patients = demo / "patients.csv"
    found = cairs.dask.risk(client, "cad", patients, batches, folder=tmp_path / "pieces", pieces=2)
    assert_same_bits(found, cairs.risk("cad", patients, demo / "cohort.vcf.gz"))


def test_a_worker_s_error_reaches_the_caller(client, pair, tmp_path):
    with pytest.raises(cairs.FileError, match=r"absent\.vcf"):
        cairs.dask.score(client, [pair[0], tmp_path / "absent.vcf"], pair[1], folder=tmp_path)

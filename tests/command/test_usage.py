"""The command itself: flags, help, outputs, exit statuses and signals."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time

import pytest


@pytest.fixture(scope="module")
def helps(cairs):
    names = re.findall(r"^  ([a-z-]+(?: [a-z]+)?)  +[a-z]", cairs("--help").stdout, re.MULTILINE)
    assert {"score", "risk", "model show", "self-test"} <= set(names)
    return {name: cairs(*name.split(), "--help").stdout for name in names}


def test_the_manual_lists_the_flags_of_every_command_as_the_help_does(cairs, root, helps):
    for name in helps:
        page = root / "man" / f"cairs-{name.split()[0]}.1"
        assert f'.\\" flags of {name}\n' in page.read_text()
        words = ["awk", "-v", f"cairs={cairs.path}", "-f", root / "man/flags.awk", page]
        remade = subprocess.check_output(words, text=True)
        assert remade == page.read_text(), f"'make man' brings {page.name} up to date"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage:"),
        ("model", "model show"),
        ("scroe", "did you mean 'score'?"),
        ("model shwo cad", "did you mean 'model show'?"),
        ("score --treads 2", "did you mean --threads?"),
        ("score -weights w.txt g.vcf", "did you mean --weights?"),
        ("score g.vcf", "--weights FILE is needed"),
        ("score -w w.txt", "an argument is missing"),
        ("score g.vcf -w", "--weights needs a value"),
        ("score -w w.txt --threads none g.vcf", "takes a whole number"),
        ("score -w w.txt --format xml g.vcf", "tsv|csv|json"),
        ("score -w w.txt --attachment out.tsv g.vcf", "NAME=FILE"),
        ("risk -m cad -p a.csv -p b.csv", "given twice"),
        ("risk -m cad -p a.csv --fhir b.json", "not both"),
        ("risk -m cad -p a.csv --format xml", "fhir|html"),
        ("merge a.piece", "either the --weights or the --model"),
        ("merge -w w.txt --years 5 a.piece", "--years needs --model"),
        ("model show cad crc", "unexpected argument 'crc'"),
    ],
)
def test_wrong_usage_has_status_2(cairs, words, message):
    done = cairs(*words.split(), status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_the_result_and_the_summary_go_to_different_streams(cairs, pair):
    vcf, weights = pair
    done = cairs("score", "-w", weights, vcf)
    assert done.stdout.splitlines()[1].startswith("007\t0.25\t")
    assert "small" in done.stderr
    quiet = cairs("score", f"-w{weights}", "-q", "--threads=1", "--", vcf)
    assert (quiet.stdout, quiet.stderr) == (done.stdout, "")


def test_a_dash_is_standard_input(cairs, pair):
    vcf, weights = pair
    expected = cairs("score", "-w", weights, vcf).stdout
    assert cairs("score", "-w", weights, "-", input=vcf.read_text()).stdout == expected


def test_results_and_attachments_go_to_files(cairs, pair, tmp_path):
    vcf, weights = pair
    files = ["-o", "sums", "--match-report", "rows", "--attachment", "match_report=again"]
    assert cairs("score", "-w", weights, vcf, "--format", "csv", *files, cwd=tmp_path).stdout == ""
    assert (tmp_path / "sums").read_text().startswith("sample_id,small,")
    assert len((tmp_path / "rows").read_text().splitlines()) == 3
    assert (tmp_path / "again").read_text() == (tmp_path / "rows").read_text()


def test_an_explanation_takes_the_place_of_the_result(cairs, pair):
    vcf, weights = pair
    rows = cairs.rows("score", "-w", weights, "--explain", "007", vcf)
    assert [row["position"] for row in rows] == ["1000", "2000"]


def test_an_input_is_never_overwritten(cairs, pair, tmp_path):
    vcf = shutil.copy(pair[0], tmp_path)
    done = cairs("score", "-w", pair[1], vcf, "-o", "pair.vcf", cwd=tmp_path, status=2)
    assert "would overwrite" in done.stderr
    assert (tmp_path / "pair.vcf").read_bytes() == pair[0].read_bytes()
    for companion in ("cohort.fam", "cohort.bed.csi"):
        (tmp_path / companion).write_text("kept")
        done = cairs("score", "-w", pair[1], "cohort.bed", "-o", companion, cwd=tmp_path, status=2)
        assert "would overwrite" in done.stderr


def test_an_unwritable_output_is_refused_before_any_work(cairs, tmp_path):
    done = cairs("score", "-w", "none.txt", "none.vcf", "-o", tmp_path / "no" / "out", status=1)
    assert "no/out: cannot write" in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_disk_is_a_failure(cairs):
    with open("/dev/full", "w") as full:
        done = subprocess.run([cairs.path, "self-test"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"No space left" in done.stderr


def test_the_status_is_1_only_when_nobody_has_a_result(cairs):
    header = "sample_id,age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp,prior_ascvd\n"
    ill, well = "a,55,male,white,213,50,120,yes\n", "b,55,male,white,213,50,120,no\n"
    words = ["risk", "-m", "cad", "-p", "-"]
    words += [f"--set={name}=no" for name in ("bp_treated", "smoker", "diabetes")]
    assert len(cairs.rows(*words, input=header + ill + well)) == 2
    assert cairs.rows(*words, input=header + ill, status=1)[0]["clinical_risk"] == "NA"


def test_a_report_is_for_the_patient_named(cairs, demo, tmp_path):
    words = ["risk", "-m", "cad", "-p", demo / "patients.csv", demo / "cohort.vcf.gz"]
    row = [row for row in cairs.rows(*words) if row["status"] == "ok"][2]
    assert "--report-on" in cairs(*words, "--format", "fhir", status=2).stderr
    cairs(*words, "--format", "fhir", "--report-on", row["sample_id"], "-o", tmp_path / "risk")
    assert [path.name for path in tmp_path.iterdir()] == ["risk"]
    text = (tmp_path / "risk").read_text()
    assert json.loads(text)["resourceType"] == "RiskAssessment"
    assert row["sample_id"] in text


def start_on_a_pipe(cairs, pair, folder, **streams):
    """Returns the command once it has opened its genotypes, and the pipe's end, after a header."""
    os.mkfifo(folder / "pipe")
    words = [cairs.path, "score", "-w", pair[1], "pipe", "-o", "sums"]
    process = subprocess.Popen(
        words,
        cwd=folder,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    )
    while process.poll() is None:
        with contextlib.suppress(OSError):  # until the command opens its end
            pipe = os.fdopen(os.open(folder / "pipe", os.O_WRONLY | os.O_NONBLOCK), "wb", 0)
            pipe.write(pair[0].read_bytes())
            return process, pipe
        time.sleep(0.01)
    pytest.fail("the command ended without reading its genotypes")


def test_an_interrupt_ends_the_run_and_leaves_no_output(cairs, pair, tmp_path):
    process, pipe = start_on_a_pipe(cairs, pair, tmp_path)
    with pipe:
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar(cairs, pair, tmp_path, is_terminal):
    ours, theirs = pty.openpty() if is_terminal else os.pipe()
    process, pipe = start_on_a_pipe(cairs, pair, tmp_path, stderr=theirs)
    with pipe:
        time.sleep(0.4)
    assert process.wait(60) == 0
    assert (b"\x1b[K" in os.read(ours, 1 << 16)) == is_terminal
    os.close(ours)
    os.close(theirs)

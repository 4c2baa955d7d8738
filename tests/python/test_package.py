"""The Python package: conversions, errors, callbacks and each call."""

import copy
import gc
import io
import json
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import cairs
from cairs import _library

VARIANTS = {"chromosome": 1, "position": [1000, 2000], "ref": "A", "alt": ["G", "C"]}
# The example in Table A of Goff et al. 2014. Its unrounded ten-year risk is 5.4%.
PATIENT = {
    "sample_id": "007",
    "age": 55,
    "sex": "male",
    "race": "white",
    "total_cholesterol": 213,
    "hdl_cholesterol": 50,
    "systolic_bp": 120,
    "bp_treated": False,
    "smoker": False,
    "diabetes": False,
    "prior_ascvd": False,
}


def sums(genotypes, weights, **options):
    return cairs.score(genotypes, weights, **options).iloc[:, 1].tolist()


def written(frame, **options):
    cairs.write_table(frame, target := io.BytesIO(), **options)
    return target.getvalue().decode()


def test_the_prototypes_are_those_of_the_header(prototypes):
    letters = {"void": "v", "int": "i", "size_t": "z", "double": "d", "const char *": "s"}
    expected = {
        name: "{}:{}".format(*["".join(letters.get(c, "p") for c in p) for p in (t[:1], t[1:])])
        for name, t in prototypes.items()
    }
    expected["cairs_table_levels"] = "p:pzp"  # its text holds NULs
    assert expected == _library.PROTOTYPES


def test_every_kind_of_source_gives_the_same_sums(pair):
    vcf, weights = pair
    values = np.array([[0.0, 1.0], [2.0, 2.0]])
    arrays = [
        values,
        np.asfortranarray(values),
        values.astype(np.int8),
        values.astype(np.float32),
        values[::-1].copy()[::-1],
        np.repeat(values, 2, axis=1)[:, ::2],
    ]
    sources = [vcf, str(vcf), [vcf], vcf.read_bytes()]
    sources += [cairs.Dosages(array, VARIANTS, ["007", "Zoë"]) for array in arrays]
    sources.append(cairs.Dosages(pd.DataFrame(values, ["007", "Zoë"], dtype="Int8"), VARIANTS))
    for source in sources:
        result = cairs.score(source, weights)
        assert result["sample_id"].tolist() == ["007", "Zoë"]
        assert result["small"].tolist() == [0.25, 1]


def test_one_person_s_vector_with_a_new_axis(pair):
    assert sums(cairs.Dosages(np.array([0.0, 1.0])[None], VARIANTS, [7]), pair[1]) == [0.25]


def test_a_masked_dosage_is_no_call(pair):
    masked = np.ma.masked_equal([[-1, 1], [2, 2]], -1)
    assert sums(cairs.Dosages(masked, VARIANTS, [1, 2]), pair[1]) == pytest.approx(
        [np.nan, 1], nan_ok=True
    )


def test_dosages_of_the_wrong_shape_are_refused(pair):
    with pytest.raises(cairs.ArgumentError, match="3 samples and 2 variants"):
        cairs.Dosages(np.zeros((2, 3)), VARIANTS, ["a", "b", "c"])
    with pytest.raises(cairs.ArgumentError, match="Dosages"):
        cairs.score(np.zeros((2, 2)), pair[1])


def test_a_frame_stands_in_for_a_file(pair):
    vcf, weights = pair
    assert sums(vcf, pd.read_csv(weights, sep="\t")) == [0.25, 1]
    assert sums(vcf, weights, keep=pd.DataFrame({"sample_id": ["Zoë"]})) == [1]
    assert sums(vcf, weights, keep=["Zoë"]) == sums(vcf, weights, remove={"007"}) == [1]
    with pytest.raises(cairs.DataError, match="nobody"):
        cairs.score(vcf, weights, keep=[])


def test_columns_of_every_type_keep_their_values():
    frame = pd.DataFrame(
        {
            "long": [2**53 + 1, 100000],
            "whole": pd.array([100000, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "group": pd.Categorical([None, "b"], ["a", "b"]),
            "text": pd.array(["Zoë", None], "string"),
            "mixed": [1.5, "x"],
            "small": np.array([0.5, np.nan], np.float32),
        },
        pd.Index(["007", "008"], name="sample_id"),
    )
    assert written(frame).splitlines()[1:] == [
        "007\t9007199254740993\t100000\t1\tNA\tZoë\t1.5\t0.5",
        "008\t100000\tNA\tNA\tb\tNA\tx\tNA",
    ]
    assert written(frame[:0]).count("\n") == 1


def test_numbers_and_bytes_among_objects_read_as_they_do_in_their_own_columns():
    frame = pd.DataFrame(
        {
            "objects": pd.Series([1000001.0, None, b"007"], dtype=object),
            "categories": pd.Categorical([1000001.0, None, 2.5]),
            "sparse": pd.arrays.SparseArray([0, 0, 3]),
            "lists": [[1], None, [1]],
        }
    )
    assert written(frame).splitlines()[1:] == [
        "1000001\t1000001\t0\t[1]",
        "NA\tNA\t0\tNA",
        "007\t2.5\t3\t[1]",
    ]
    cairs.write_table(frame, text := io.StringIO())
    assert text.getvalue() == written(frame)


RESHAPINGS = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "categorical": lambda frame: frame.astype("category"),
    "objects": lambda frame: frame.astype(object),
    "text": lambda frame: frame.astype(str),
    "indexed": lambda frame: frame.set_index("sample_id"),
    "narrow": lambda frame: frame.astype({"age": np.float32, "systolic_bp": np.uint8}),
    "flags": lambda frame: frame.assign(smoker=frame["smoker"] == "yes"),
    "dates": lambda frame: frame.assign(seen=pd.Timestamp("2025-01-02", tz="UTC")),
    "records": lambda frame: frame.to_dict("records"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reshape", RESHAPINGS.values(), ids=list(RESHAPINGS))
def test_a_frame_of_any_types_gives_the_file_s_risks(demo, reshape):
    patients, genotypes = demo / "patients.csv", demo / "cohort.vcf.gz"
    found = cairs.risk("cad", reshape(pd.read_csv(patients)), genotypes)
    assert written(found) == written(cairs.risk("cad", patients, genotypes))


def test_risks_assigned_to_a_filtered_frame_reach_the_right_rows(demo):
    patients = pd.read_csv(demo / "patients.csv")
    older = patients[patients["age"] > 60].sort_values("systolic_bp")
    older["whose"] = cairs.risk("cad", older)["sample_id"]
    assert older["whose"].equals(older["sample_id"])
    assert len(
        cairs.risk("cad", patients.set_index("sample_id")).merge(older, on="sample_id")
    ) == len(older)
    assert list(cairs.risk("cad", patients[:0])) == list(cairs.risk("cad", patients))


def test_a_result_outlives_everything_that_made_it(pair):
    column = cairs.score(*pair)["small"].to_numpy()
    gc.collect()
    cairs.score(pair[0], pd.read_csv(pair[1], sep="\t").assign(effect_weight=7))
    assert column.tolist() == [0.25, 1]


def test_a_nul_cannot_shift_identifiers():
    with pytest.raises(cairs.ArgumentError, match="NUL"):
        written(pd.DataFrame({"sample_id": ["a\0b", "c"]}))


def test_a_table_survives_a_file(tmp_path):
    frame = pd.DataFrame({"sample_id": ["007", None], "risk": [0.1 + 0.2, 1 / 3]})
    cairs.write_table(frame, tmp_path / "table", format="csv")
    read = cairs.read_table(tmp_path / "table")
    pd.testing.assert_frame_equal(read.astype({"risk": float}), frame, check_exact=True)


def test_notes_and_attachments_do_not_upset_pandas(pair):
    first, second = (cairs.score(*pair, match_report=True) for _ in range(2))
    assert len(cairs.attachments(first[:1])["match_report"]) == 2
    assert any("small" in note for note in cairs.notes(first))
    assert len(pd.concat([first, second])) == 4
    assert json.loads(json.dumps(copy.deepcopy(first.attrs)))["attachments"] == ["match_report"]
    assert len(cairs.attachments(pickle.loads(pickle.dumps(first)))["match_report"]) == 2


def test_errors_come_by_kind(pair, tmp_path):
    vcf, weights = pair
    with pytest.raises(cairs.ArgumentError, match="unknown option 'treads'"):
        cairs.score(vcf, weights, treads=2)
    with pytest.raises(cairs.FileError, match=r"absent\.vcf") as caught:
        cairs.score(tmp_path / "absent.vcf", weights)
    assert isinstance(caught.value, OSError)
    with pytest.raises(cairs.FormatError, match="line 4"):
        cairs.score(vcf.read_bytes().replace(b"\t2000\t", b"\tlate\t"), weights)


def test_progress_is_reported_and_its_exception_cancels(pair):
    steps = []
    cairs.score(*pair, progress=lambda *step: steps.append(step))
    assert steps
    assert all(isinstance(stage, str) and not fraction > 1 for stage, fraction in steps)
    with pytest.raises(ZeroDivisionError):
        cairs.score(*pair, progress=lambda *step: 1 / 0)


def test_ctrl_c_during_the_library_s_work_cancels_it(pair, tmp_path):
    os.mkfifo(tmp_path / "pipe")

    def feed():
        with (tmp_path / "pipe").open("wb") as pipe:
            os.kill(os.getpid(), signal.SIGINT)
            pipe.write(pair[0].read_bytes())

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=feed, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        cairs.score(tmp_path / "pipe", pair[1], piece="1/1", save_piece=tmp_path / "piece")
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert not (tmp_path / "piece").exists()


def test_a_writer_s_exception_comes_through():
    closed = io.BytesIO()
    closed.close()
    with pytest.raises(ValueError, match="closed file"):
        cairs.write_table(pd.DataFrame({"a": [1]}), closed)


def test_one_patient_in_each_form():
    expected = cairs.patient_risk("cad", PATIENT)["clinical_risk"]
    assert expected == pytest.approx(0.054, abs=0.0005)
    frame = pd.DataFrame([PATIENT])
    assert cairs.risk("cad", frame)["clinical_risk"][0] == expected
    renamed = frame.rename(columns={"age": "Alter"}).drop(columns="smoker")
    result = cairs.risk("cad", renamed, column={"age": "Alter"}, set={"smoker": False})
    assert result["clinical_risk"][0] == expected
    metric = {**PATIENT, "total_cholesterol": (213 / 38.67, "mmol/L")}
    assert cairs.patient_risk("cad", metric)["clinical_risk"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("unknown", [None, np.nan, pd.NA])
def test_an_unknown_is_not_read_as_no(unknown):
    patient = {**PATIENT, "smoker": unknown}
    assert "smoker" in cairs.patient_risk("cad", patient)["reason"]
    risks = cairs.risk("cad", pd.DataFrame([{**PATIENT, "sample_id": "other"}, patient]))
    assert risks["clinical_risk"].isna().tolist() == [False, True]


def test_none_is_not_stated_for_everyone_as_the_word():
    with pytest.raises(cairs.ArgumentError, match="missing value"):
        cairs.risk("cad", [PATIENT], set={"lipid_treated": None})


def test_a_model_is_the_same_however_it_is_kept(tmp_path):
    model = cairs.Model("cad")
    model.pack(tmp_path / "packed")
    model.unpack(tmp_path / "folder")
    copies = [cairs.Model(tmp_path / name) for name in ("packed", "folder")]
    copies.append(pickle.loads(pickle.dumps(model)))
    gc.collect()
    assert {repr(each) for each in copies} == {repr(model)}
    assert copies[2].sites().equals(model.sites())
    assert "fail" not in {*model.check()["status"], *cairs.self_test()["status"]}


def test_threads_share_a_model(demo):
    inputs = cairs.Model("cad"), demo / "patients.csv", demo / "cohort.vcf.gz"
    expected = cairs.risk(*inputs)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: cairs.risk(*inputs).equals(expected), range(4)))


def test_a_report_is_the_command_s(command, demo):
    patients, genotypes = demo / "patients.csv", demo / "cohort.vcf.gz"
    risks = cairs.risk("cad", patients, genotypes)
    words = ["risk", "-m", "cad", "-p", patients, genotypes, "--report-on", risks["sample_id"][3]]
    for form in ("fhir", "json", "html"):
        expected = command(*words, "--format", form).stdout
        assert cairs.report("cad", patients, risks, 3, format=form) == expected


def test_a_report_keeps_the_dates_and_sources_of_a_bundle(command, demo):
    patient = cairs.read_fhir((demo / "bundle.json").read_text(), complete="all")
    words = ["risk", "-m", "cad", "--fhir", demo / "bundle.json", "--complete", "all"]
    expected = command(*words, "--format", "json").stdout
    assert cairs.report("cad", patient, cairs.risk("cad", patient), format="json") == expected


def test_a_bundle_is_read_parsed_or_as_text():
    person = {"resourceType": "Patient", "id": "007", "gender": "male", "birthDate": "1970-01-01"}
    bundle = {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": person}]}
    patient = cairs.read_fhir(bundle, as_of="2025-01-02")
    assert int(float(patient["age"][0])) == 55
    assert "inputs" in cairs.attachments(patient)
    assert patient.equals(cairs.read_fhir(json.dumps(bundle), as_of="2025-01-02"))


@pytest.fixture(scope="module")
def cohort():
    """Simulated people whose hazard is two thirds of what the model says."""
    random = np.random.default_rng(1)
    people = pd.DataFrame({**PATIENT, "sample_id": range(8000), "ancestry": "EUR"})
    people = people.assign(age=random.uniform(45, 75, 8000), prs_z=random.normal(size=8000))
    people["predicted"] = cairs.risk("cad", people)["integrated_risk"]
    onset = random.exponential(-15 / np.log1p(-people["predicted"]))
    return people.assign(years=np.minimum(onset, 12), cad=onset < 12)


def test_validation_of_a_frame(cohort):
    found = cairs.validate(cohort, time="years", event="cad", risk="predicted", horizon=10)
    observed = found.loc[found["statistic"] == "observed_risk", "estimate"].iloc[0]
    assert observed == pytest.approx((cohort["years"] <= 10).mean())


def test_calibration_returns_a_model_that_fits(cohort):
    model, summary = cairs.calibrate("cad", cohort, time="years", event="cad")
    assert len(summary)
    mean = cairs.risk(model, cohort)["integrated_risk"].mean()
    assert mean == pytest.approx((cohort["years"] <= 10).mean(), rel=0.1)

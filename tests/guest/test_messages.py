"""Whatever a user mixes up, an error message or a note holds no genotype or clinical value."""

import re
import shutil

import pytest

HEADER = (
    "sample_id,age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp,bp_treated,smoker,"
    "diabetes,prior_ascvd,time,event,risk\n"
)
ROW = "SIM001,57.731,female,black,211.731,48.731,131.731,no,yes,FALSE,0,7.731,1,0.1731\n"
VCF = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT SIM001\n".replace(
    " ", "\t"
)
CALLS = ["0/731", "1/1/x731", "0/1:7.731", "0/1:1.731x", "0/1:1,1.731"]

# Every private number holds the digits 731.
PRIVATE = re.compile(r"731|(?<!male or )female|(?<!white, )black|\b(AG|CT)\b|\b[01][/|][01]\b")
FILES = {
    "no header": ROW + ROW.replace("001", "002"),
    "no header, and equal values": 2 * ROW.replace("48.731", "57.731"),
    "no header, and words first": 2 * "female,female,black,57.731\n",
    "no header, and only words": "SIM001,female,black\nSIM002,female,white\n",
    "one row of words": "SIM001,female,black\n",
    "a cell too many": HEADER + ROW.replace("female", "female,731"),
    "an open quote": HEADER + ROW.replace("211", '"211'),
    "words for numbers": HEADER + ROW.replace(".731", ".731 or so"),
    "values out of range": HEADER + ROW.replace(".731", "731").replace("0.1731", "1.731"),
    "shifted columns": HEADER + ROW.replace("SIM001,", "").replace("\n", ",SIM001\n"),
    "unknown units": HEADER + ROW.replace("211.731", "211.731 g"),
    "a stored value": HEADER.replace("risk", "genetics") + ROW.replace("0.1731", "cairs1.731"),
    "consumer rows": "rs1\t1\t1\tAG\nrs2\t1\t2\tCT\n",
    "consumer rows out of order": "rsid\tchromosome\tposition\tgenotype\nrs1\t1\tAG\t1\n",
    "a ped file": "F SIM001 0 0 1 2.731 AG CT\n",
    "calls alone": "0/1\t1/1\t0/1\t1/1\t0/1\t1/1\n",
    "broken JSON": '{"resourceType": "Bundle", "value": 211.731x}',
} | {f"the call {x}": f"{VCF}1\t1\t.\tA\tG\t.\t.\t.\tGT:DS\t{x}\n" for x in CALLS}

ROLES = [
    "risk -m cad -p FILE",
    "risk -m cad -p FILE people.vcf",
    "risk -m cad --fhir FILE",
    "risk -m FILE -p patients.csv",
    "validate FILE --time time --event event --risk risk --horizon 5",
    "calibrate -m cad -o made FILE",
    "fit --recipe cairs -w weights.txt -o made FILE people.vcf",
    "score -w weights.txt FILE",
    "score -w FILE people.vcf",
    "score -w weights.txt people.vcf --frequencies FILE",
    "score -w weights.txt people.vcf --keep FILE",
    "score -w weights.txt people.vcf --male-x 1 --sex FILE",
    "score -w weights.txt hard.bed --liftover FILE",
    "score -w weights.txt zlib.bgen --sample-file FILE",
    "model build -w single.txt --effect 1.5 --labels FILE -o made study.bed",
    "score -w weights.txt hard.bed FILE=hard.bim",
    "score -w weights.txt hard.bed FILE=hard.fam",
]


def is_private(messages):
    checksum = r"\b[0-9a-f]{16}\b"
    return PRIVATE.search(re.sub(checksum, "", messages))


@pytest.mark.parametrize(
    ("sound", "changed"),
    [
        ('"value":182', '"value":731'),
        ('"value":182', '"value":"182.731"'),
        ('"value":182', '"value":182.731,"comparator":">"'),
        ('"value":182', '"value":182.731,"value":1'),
        ('"mg/dL"', '"731 mg"'),
        ('"1965-09-14"', '"1965-731"'),
        ('"1965-09-14"', '"1731-09-14"'),
        ('"gender":"male"', '"gender":"female"'),
        ('"gender":"male"', '"gender":"731"'),
    ],
)
def test_nothing_of_a_bundle_is_repeated(cairs, small, sound, changed):
    bundle = (small / "bundle.json").read_text()
    assert sound in bundle
    arguments = "risk", "-m", "cad", "--complete", "all", "--fhir", "-"
    done = cairs(*arguments, input=bundle.replace(sound, changed), status=None)
    assert done.returncode in (0, 1)
    assert not is_private(done.stderr), done.stderr


@pytest.mark.parametrize("role", ROLES)
def test_nothing_private_is_repeated(cairs, small, tmp_path, role):
    shutil.copytree(small, tmp_path, dirs_exist_ok=True)
    command, _, name = role.partition(" FILE=")
    leaks = {}
    for case, text in FILES.items():
        (tmp_path / (name or "FILE")).write_text(text)
        done = cairs(*command.split(), status=None, cwd=tmp_path)
        assert done.returncode in (0, 1, 2) and done.stderr
        if is_private(done.stderr):
            leaks[case] = done.stderr
    assert not leaks, "\n".join(f"{case}: {text}" for case, text in leaks.items())

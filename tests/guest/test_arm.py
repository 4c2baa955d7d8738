"""All of the library compiles for 64-bit Arm without a warning, and sums to the same bits there."""

import re
import subprocess

import numpy as np
import pytest

PREFIX = "aarch64-linux-gnu-"
PEOPLE, SITES, SCORES = 2311, 203, 21


@pytest.fixture(scope="module")
def arm(root, build, tool):
    """The command under emulation. Its dependencies are not installed for Arm, so each of their
    functions returns 0, and it can read only what is not compressed."""
    compiler, emulator = tool(PREFIX + "gcc"), tool("qemu-aarch64")
    folder = build / "aarch64"
    sources = [*root.glob("lib/*/*.c"), *root.glob("bindings/cli/*.c")]
    objects = [folder / path.relative_to(root).with_suffix(".o") for path in sources]
    flags = [f"BUILD={folder}", f"CC={compiler}", "CFLAGS=-O1 -Werror"]
    subprocess.run(["make", "-s", "-j2", "-C", root, *flags, *objects], check=True)
    undefined = subprocess.check_output([PREFIX + "nm", "-u", *objects], text=True)
    pattern = r"U ((?:ZSTD_|libdeflate_|sqlite3_|json_|inflate|crc32)\w*)"
    stand_ins = "".join(
        f"__attribute__((weak)) long {name}(void) {{ return 0; }}\n"
        for name in set(re.findall(pattern, undefined))
    )
    link = [compiler, "-static", *objects, "-xc", "-", "-lm", "-o", folder / "cairs"]
    subprocess.run(link, input=stand_ins, text=True, check=True)
    return [emulator, folder / "cairs"]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Simulated calls and dosages with gaps, and weights of both signs and many sizes."""
    folder = tmp_path_factory.mktemp("arm")
    draws = np.random.default_rng(1)
    names = [f"SIM{i}" for i in range(PEOPLE)]
    codes = draws.choice(4, (SITES, PEOPLE + 1), p=[0.2, 0.02, 0.38, 0.4]).astype(np.uint8)
    packed = sum(codes[:, i::4] << 2 * i for i in range(4))
    packed[:, -1] &= 0x3F
    (folder / "calls.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    (folder / "calls.bim").write_text("".join(f"1 . 0 {i + 1} G A\n" for i in range(SITES)))
    (folder / "calls.fam").write_text("".join(f"0 {name} 0 0 0 0\n" for name in names))
    header = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT "
    for field, cells in [("GT", ["0/0", "0|1", "1/1", "./."]), ("DS", ["0", "2", "1.337", "."])]:
        rows = draws.choice(cells, (SITES, PEOPLE), p=[0.4, 0.3, 0.28, 0.02])
        records = (f"\n1 {i + 1} . A G . . . {field} {' '.join(x)}" for i, x in enumerate(rows))
        text = header + " ".join(names) + "".join(records) + "\n"
        (folder / f"{field}.vcf").write_text(text.replace(" ", "\t"))
    weights = draws.normal(size=(SITES, SCORES)) * 10 ** draws.uniform(-3, 0, (SITES, 1))
    for count in (1, SCORES):
        lines = ["chr_name chr_position effect_allele other_allele eaf"]
        lines[0] += "".join(f" effect_weight_{i}" for i in range(count))
        lines += [
            f"1 {i + 1} G A 0.4 {' '.join(map(str, x[:count]))}" for i, x in enumerate(weights)
        ]
        (folder / f"{count}.txt").write_text("\n".join(lines).replace(" ", "\t") + "\n")
    return folder


@pytest.mark.parametrize("scores", [1, SCORES])
@pytest.mark.parametrize("genotypes", ["calls.bed", "GT.vcf", "DS.vcf"])
def test_neon_gives_the_same_sums(cairs, arm, cohort, genotypes, scores):
    arguments = ["score", "-q", "-t2", "-w", cohort / f"{scores}.txt", cohort / genotypes]
    native = cairs(*arguments).stdout
    assert native.count("\tok") > 0.9 * PEOPLE * scores
    assert subprocess.check_output([*arm, *arguments, "--kernel", "neon"], text=True) == native


@pytest.mark.parametrize("name", ["several.pgen", "wide.pgen", "wide.bgen", "consumer.txt"])
def test_other_formats_give_the_same_sums(cairs, arm, small, name):
    arguments = ["score", "-q", "--min-coverage=0", "-w", small / "weights.txt", small / name]
    assert subprocess.check_output([*arm, *arguments], text=True) == cairs(*arguments).stdout

"""Small genotype and scoring files, written from lines whose cells are separated by spaces."""

import csv
import io
import subprocess

COLUMNS = "chr_name chr_position effect_allele other_allele effect_weight"
LENGTHS = {"GRCh37": 249250621, "GRCh38": 248956422}


def tabbed(lines):
    """An underscore alone stands for an empty cell."""
    rows = ([cell if cell != "_" else "" for cell in line.split()] for line in lines)
    return "".join("\t".join(row) + "\n" for row in rows)


def read_table(path):
    with path.open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


class Scoring:
    """Writes files in one folder and scores them."""

    def __init__(self, cairs, folder):
        self.cairs = cairs
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    def vcf(self, records, name="people.vcf", people=None, build=None, fields="GT"):
        """A record is CHROM POS REF ALT and the calls; ID=, FILTER= and INFO= may follow."""
        lines = []
        for record in records:
            named = dict(cell.split("=", 1) for cell in record.split() if "=" in cell)
            chromosome, position, ref, alt, *calls = (c for c in record.split() if "=" not in c)
            fixed = [named.get("ID", "."), ref, alt, ".", named.get("FILTER", ".")]
            fixed += [named.get("INFO", "."), fields]
            lines.append(" ".join([chromosome, position, *fixed, *calls]))
        people = people or [f"p{i}" for i in range(len(calls))]
        header = "##fileformat=VCFv4.2\n"
        header += f"##contig=<ID=1,length={LENGTHS[build]}>\n" if build else ""
        columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(people)
        return self.write(name, header + tabbed([columns, *lines]))

    def weights(self, rows, columns=COLUMNS, name="s.txt", header=""):
        return self.write(name, header + tabbed([columns, *rows]))

    def fasta(self, **chromosomes):
        text = index = ""
        for name, bases in chromosomes.items():
            text += f">{name}\n"
            index += f"{name}\t{len(bases)}\t{len(text)}\t{len(bases)}\t{len(bases) + 1}\n"
            text += bases + "\n"
        self.write("genome.fa.fai", index)
        return self.write("genome.fa", text)

    def convert(self, vcf, writer):
        """The VCF as "bcf", or as plink2 writes it with these flags."""
        stem = self.folder / "converted"
        if writer == "bcf":
            # BCF needs every name in the header.
            text = vcf.read_text()
            records = [line.split() for line in text.splitlines() if line[0] != "#"]
            lines = {f"##contig=<ID={record[0]}>" for record in records}
            filters = {name for record in records for name in record[6].split(";")} - {"."}
            lines |= {f'##FILTER=<ID={name},Description="">' for name in filters}
            lines.add('##FORMAT=<ID=GT,Number=1,Type=String,Description="">')
            vcf = self.write(
                "declared.vcf", text.replace("#CHROM", "\n".join([*sorted(lines), "#CHROM"]))
            )
            command = ["bcftools", "view", "-Ob", "-o", stem.with_suffix(".bcf"), vcf]
        else:
            command = ["plink2", "--vcf", vcf, "--out", stem, "--memory", "640", *writer.split()]
        subprocess.run(command, check=True, capture_output=True)
        ending = next(name for name in ("bcf", "bed", "pgen", "bgen") if name in writer)
        return stem.with_suffix(f".{ending}")

    def rows(self, weights, *arguments, status=0):
        return self.cairs.rows("score", "-w", weights, *arguments, status=status)

    def sums(self, weights, *arguments, score="s"):
        """Each person's sum whatever the coverage, or None; keeps the outcomes and the summary."""
        report = self.folder / "report.tsv"
        options = ["--min-coverage", 0, "--match-report", report]
        report.unlink(missing_ok=True)
        done = self.cairs("score", "-w", weights, *options, *arguments, status=None)
        assert done.stdout, done.stderr
        rows = csv.DictReader(io.StringIO(done.stdout), delimiter="\t")
        self.summary = done.stderr
        self.report = read_table(report)
        self.outcomes = [row["outcome"] for row in self.report]
        return [None if row[score] == "NA" else float(row[score]) for row in rows]

    def refusal(self, weights, *arguments):
        done = self.cairs("score", "-w", weights, *arguments, status=1)
        assert done.stdout == ""
        return done.stderr

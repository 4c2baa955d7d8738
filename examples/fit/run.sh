#!/bin/sh
# Fits the three papers' models to a simulated cohort, and validates two of them on people who were
# held out. Usage: run.sh FOLDER. It needs NumPy and pandas; CAIRS and PYTHON may name the programs.
set -eu
cairs=${CAIRS:-cairs}
"${PYTHON:-python3}" "$(dirname "$0")/simulate.py" "$1"
cd "$1"

fit() {
    recipe=$1
    shift
    "$cairs" fit --recipe "$recipe" --name "simulated-$recipe" -o "$recipe.cairs" \
        --panel-genotypes reference.bed --labels labels.tsv --reference-build GRCh37 \
        --study study --export-weights "$recipe-weights" --summary "$recipe-summary.tsv" \
        --attachment "splits=$recipe-splits.tsv" --attachment "validation=$recipe-held-out.tsv" \
        "$@" cohort.bed
}

# This cohort brings its own clinical risk. With the PCE's columns, leave out --baseline.
fit cairs -w candidates.txt --baseline supplied --family family cohort.tsv
fit gpsmult -w candidates.txt --candidates candidates.tsv --baseline supplied --family family \
    cohort.tsv
fit crc -w colorectal.txt case_control.tsv

for recipe in cairs gpsmult; do
    "$cairs" validate "$recipe-held-out.tsv" --time time --event event --horizon 10 \
        --risk clinical_risk --risk integrated_risk --by ancestry \
        -o "$recipe-validation.tsv" --report "$recipe-validation.html"
done

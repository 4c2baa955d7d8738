#!/bin/sh
# Fits the three papers' models to a simulated cohort, and validates each on people that its fit never
# saw. Usage: run.sh FOLDER [PEOPLE]. It needs NumPy and pandas; CAIRS and PYTHON may name the programs.
set -eu
cairs=${CAIRS:-cairs}
"${PYTHON:-python3}" "$(dirname "$0")/simulate.py" "$@"
cd "$1"

fit() {
    recipe=$1
    shift
    "$cairs" fit --recipe "$recipe" --name "simulated-$recipe" -o "$recipe.cairs" \
        --panel-genotypes reference.bed --labels labels.tsv --reference-build GRCh37 \
        --export-weights "$recipe-weights" --summary "$recipe-summary.tsv" \
        --attachment "splits=$recipe-splits.tsv" "$@" cohort.bed
}

validate() {
    recipe=$1
    shift
    "$cairs" validate --time time --event event \
        -o "$recipe-validation.tsv" --report "$recipe-validation.html" "$@"
}

# This cohort brings its own clinical risk. With the PCE's columns, leave out --baseline.
fit cairs -w candidates.txt --baseline supplied --attachment validation=cairs-held-out.tsv cohort.tsv
fit gpsmult -w candidates.txt --candidates candidates.tsv --baseline supplied \
    --attachment validation=gpsmult-held-out.tsv cohort.tsv
for recipe in cairs gpsmult; do
    validate "$recipe" "$recipe-held-out.tsv" --horizon 10 --by ancestry \
        --risk clinical_risk --risk integrated_risk
done

# Cases and controls have no absolute risk to judge, so this model is validated on a cohort.
fit crc -w colorectal.txt --rates rates.tsv case_control.tsv
"$cairs" risk -m crc.cairs -p followed.tsv cohort.bed -o crc-risks.tsv
validate crc followed.tsv --join crc-risks.tsv --horizon 5 --risk clinical_risk --risk integrated_risk

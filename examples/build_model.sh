#!/bin/sh
# Turns a downloaded scoring file into a coronary model with GPSMult's normalisation: the score is
# residualised on ten PCs, scaled within the person's group, and applied to the Pooled Cohort
# Equations.
#
#     build_model.sh PGS003725_hmPOS_GRCh37.txt.gz 1000genomes.pgen labels.tsv gpsmult.cairs
#     cairs risk -m gpsmult.cairs -p patients.csv cohort.vcf.gz
#
# labels.tsv has the columns sample_id and group. The hazard ratios per SD are GPSMult's own, so
# change them for any other score. Its paper has none for AMR, which takes the overall one.
set -eu

cairs model build --weights "$1" --form gpsmult --template cad \
    --effect 1.73 --effect AFR=1.25 --effect EAS=1.72 --effect EUR=1.75 --effect SAS=1.62 \
    --effect-source 'Patel 2023 (preprint), incident CAD in the UK Biobank; AMR is the overall ratio' \
    --labels "$3" --reference-build GRCh37 --output "$4" "$2"

#!/bin/sh
# Turns a downloaded scoring file into a coronary model of GPSMult's form (Patel 2023): the score is
# residualised on ten PCs, scaled within the person's group, and applied to the Pooled Cohort
# Equations.
#
#     build_model.sh PGS003725_hmPOS_GRCh37.txt.gz 1000genomes.pgen labels.tsv gpsmult.cairs
#     cairs risk -m gpsmult.cairs -p patients.csv cohort.vcf.gz
#
# labels.tsv has the columns sample_id and group. The ratios below only show the syntax: put in the
# hazard ratios per SD that were published for your score, and name them with --effect-source.
set -eu

cairs model build --weights "$1" --form gpsmult --template cad \
    --effect 1.7 --effect AFR=1.25 \
    --labels "$3" --reference-build GRCh37 --output "$4" "$2"

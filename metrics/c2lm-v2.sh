#!/usr/bin/env bash
# Usage: metrics/c2lm-v2.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
segkit simulate --cameras "$1/cameras" --dullness 1.5 --harshness 1.25 --seed 0 -o "$scratch/simulated.csv"
segkit train "$scratch/simulated.csv" --model c2lm -k 20 --lambda 1 --lambda1 1e-6 --lambda2 1e-4 --seed 0 -o "$2" \
    --note "Trained on simulated captures. Spectra: colour-science (BSD-3-Clause) and rawtoaces-data (Apache-2.0)."

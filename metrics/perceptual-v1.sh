#!/usr/bin/env bash
# Usage: metrics/perceptual-v1.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
python "$(dirname "$0")/../evaluation/human_judgements.py" "$1" "$scratch/visual-differences.csv"
segkit train "$scratch/visual-differences.csv" --model space --seed 0 -o "$2" \
    --note "Fitted to the observers of the BFD-P, Leeds, RIT-DuPont and Witt studies, whose data state no licence."

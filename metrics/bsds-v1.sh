#!/usr/bin/env bash
# Usage: metrics/bsds-v1.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md.
set -euo pipefail
segkit train "$1/BSDS500" --split train --model local -k 20 --search 1 --seed 0 -o "$2" \
    --note "Trained on BSDS500 (Martin et al. 2001; Arbelaez et al. 2011): non-commercial research and education."

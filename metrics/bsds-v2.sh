#!/usr/bin/env bash
# Usage: metrics/bsds-v2.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md.
# The scale is that of bsds-v1, so that thresholds given with the bare name keep their meaning.
set -euo pipefail
segkit train "$1/BSDS500" --split train --model space --scale 0.158 --seed 0 -o "$2" \
    --note "Trained on BSDS500 (Martin et al. 2001; Arbelaez et al. 2011): non-commercial research and education."

#!/usr/bin/env bash
# Usage: metrics/learned-v2.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md.
set -euo pipefail
segkit train-merge "$1/BSDS500" --split train --validation-split val --views 6 --generated 550 --members 6 --seed 0 \
    --metric luv --metric bsds-v2 --metric lab --metric luv --metric rgb --no-verdict -o "$2" \
    --note "Trained on BSDS500 (Martin et al. 2001; Arbelaez et al. 2011): non-commercial research and education."

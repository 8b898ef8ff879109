#!/usr/bin/env bash
# Usage: metrics/dinov2-v1.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md.
set -euo pipefail
segkit train-merge "$1/BSDS500" --split train --validation-split val --views 4 --generated 200 --members 4 --seed 0 \
    --metric luv --metric bsds-v2 --metric lab --metric luv --metric rgb --no-verdict -o "$2" \
    --features dinov2 --base learned-v2 \
    --note "Trained on BSDS500 (Martin et al. 2001; Arbelaez et al. 2011): non-commercial research and education."

#!/usr/bin/env bash
# Usage: metrics/learned-v1.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md.
# Run it at commit a1fa48f: later ones train the learned-v2 kind.
set -euo pipefail
segkit train-merge "$1/BSDS500" --split train --validation-split val --views 4 --members 4 --seed 0 -o "$2" \
    --metric luv --metric lab --metric rgb --metric local-v1 \
    --note "Trained on BSDS500 (Martin et al. 2001; Arbelaez et al. 2011): non-commercial research and education."

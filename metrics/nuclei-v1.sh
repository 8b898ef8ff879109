#!/usr/bin/env bash
# Usage: metrics/nuclei-v1.sh DATA OUTPUT.npz, with DATA laid out as in data/README.md. Run it again to resume.
# It needs: pip install torch onnx onnxscript opencv-python-headless
set -euo pipefail
here=$(dirname "$0") first=${2%.npz}-first.pt second=${2%.npz}.pt
train() { python "$here/counting/train.py" "$@" --diameter 24 --simulate-nuclei; }
train "$1/nuclei/bowl" "$first" --steps 15000 --stained-from 7501
train "$1/nuclei/bowl" "$second" --steps 3500 --stained-from 1 --start "$first" --rate 0.4 --rare-kinds
python "$here/counting/export.py" "$first" "$second" "$here/nuclei-v1.json" "$2"

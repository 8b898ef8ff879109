#!/usr/bin/env bash
# Usage: metrics/particles-v1.sh DATA OUTPUT.npz NUCLEI-first.pt, with the first checkpoint that nuclei-v1.sh leaves
# beside its output. Run it again to resume.
set -euo pipefail
here=$(dirname "$0")
python "$here/counting/train.py" "$1/particles" "${2%.npz}.pt" --steps 5500 --diameter 32 --rare-kinds --start "$3"
python "$here/counting/export.py" "${2%.npz}.pt" "$here/particles-v1.json" "$2"

"""The merge model of kind "learned-v1". Everything in this folder is frozen.

Saved networks read these features by position, so any change here changes users' results, and fails
`tests/test_pinned.py`. A model with other features is a new kind, in a folder of its own.

    borders         cuts the borders between first regions into short fragments
    channels        brightness and texture, at several scales
    fragment_features  what the boundary network sees of a fragment
    statistics      the sums that are kept for each region and each edge
    rag           all of the above for one image
    pair_features   what a merge network sees of two neighbouring regions
    merging         greedy merging, priced by a merge network
    model           the networks together
"""

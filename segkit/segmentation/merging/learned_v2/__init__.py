"""The merge model of kind "learned-v2". Everything in this folder is frozen.

Saved networks read these features by position, so any change here changes users' results, and fails
`tests/test_pinned.py`. In the order of the data:

    basins, joining     the first regions
    pyramids, channels  colour and texture, at several sizes
    borders             cuts the borders between first regions into short pieces
    piece_features      what the boundary network sees of a piece
    statistics          the sums that are kept for each region and each edge
    scene               all of the above for one image
    context             what the context network sees of an edge
    pair_features       what a merge network sees of two neighbouring regions
    merging             greedy merging, priced by a merge network
    model               the networks together
"""

"""The merge model of kind "learned-v2". What this folder computes is frozen.

Saved networks read these features by position, so any change to them changes users' results, and fails
`tests/test_pinned.py`. In the order of the data:

    basins, joining     the first regions, which `regions` puts together
    pyramids, channels  colour and texture, at several sizes
    cracks, borders     find the borders between first regions, and cut them into short fragments
    probes              where the channels are read around a fragment
    fragment_features      what the boundary network sees of a fragment
    statistics          the sums that are kept for each region and each edge
    rag               all of the above for one image
    context             what the context network sees of an edge
    pair_features       what a merge network sees of two neighbouring regions
    merging             greedy merging, priced by a merge network
    model               the networks together
"""

"""The merge model of kind "features-v1". What this folder computes is frozen, since saved networks depend on it.

heads           from a network's features to a learned distance between regions, and to where borders lie
edge_features   what an edge network sees of an edge, and of the segments on its two sides
model           the edge networks, which revise the strengths that a model of colour and texture gave
"""

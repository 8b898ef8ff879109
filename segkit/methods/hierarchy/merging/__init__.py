"""From first regions to the strength of each edge between them, and the order in which they merge.

`agglomeration` always merges the cheapest edge, and adds up the two regions' statistics. The cost is Ward's, which is
all of the `plain` model; a network's estimate of the share of people who would separate the two; or the mean of given
strengths along the border. In `learned_v2`, an edge's strength is mostly its mean level in six merge networks'
hierarchies, and merging by mean strength then gives the final levels.
"""

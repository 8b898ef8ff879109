"""Learn a small local metric from simulated captures, check it on unseen colours, and segment with it."""

from skimage import data

import segkit
from segkit import learning

pairs = learning.simulate(8000, dullness=1.5)
unseen = learning.make_folds(pairs, "patch")[0]
metric = learning.train_local(pairs[~unseen], k=8)
for distance in (segkit.load_metric("ciede2000"), metric):
    print(distance.name, learning.errors(distance, pairs[unseen]))
metric.save("learned.npz")
print(segkit.segment(data.chelsea(), "learned.npz").n_segments, "segments")

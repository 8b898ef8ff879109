"""Each option's default and choices, declared once. The command line shows them without importing any kernel."""

# Segmenting
METRIC = "luv"
MERGE_MODEL = "learned"
SPATIAL_RADIUS = 7
BANDWIDTH_RATIO = 1.0  # bandwidth over threshold
KERNEL, KERNELS = "normal", ("normal", "epanechnikov")
VARIANT, VARIANTS = "colour", ("colour", "classic")
EXACT = False
GROUPING, GROUPINGS = "regions", ("regions", "pixels")
CONNECTIVITY, CONNECTIVITIES = 4, (4, 8)
DETAIL = 1.0
MAX_PIXELS = 200_000_000

# Large rasters
TILE = 2048
CLASSIFY_TILE = 1024  # classifying takes more memory for each pixel
TILED_FROM_PIXELS = 64_000_000  # larger tiled files are worked on in tiles unasked
MAX_TILED_PIXELS = 20_000_000_000
OVERVIEW_PIXELS = 16_000_000

# Counting
COUNTER = "nuclei"
COUNT_TILE = 1024

# Superpixels
SUPERPIXELS = 400
COMPACTNESS = 3.0
MAX_SIZE_RATIO = 4.0

# Scoring
THRESHOLD_STEPS = 12
LEVEL_STEPS = 25
MATCH, MATCHES = "hierarchy", ("hierarchy", "threshold")
PERSON = 1

# Learning
POINTS = 200  # that a person names, to check a class map
SEED = 0
LEARNER = "local"
COLOUR_REGIONS = 20  # the papers' K
LAMBDA, LAMBDA1, LAMBDA2 = 1.0, 1e-6, 1e-4
VIEWS = 4
MEMBERS = 4
SIMULATED_PAIRS = 41_800
HARSHNESS = 1.0
DULLNESS = 0.0
BOUND_FAILURE = 0.05  # the chance that a generalisation bound does not hold

# Drawing distances
ELLIPSOID_RADIUS = 1.0
CONTOUR_COLOUR = (128, 128, 128)
CONTOUR_PLANE = "RG"

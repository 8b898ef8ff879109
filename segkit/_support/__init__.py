"""Private plumbing that every layer may use. It knows nothing of colour or segmentation."""

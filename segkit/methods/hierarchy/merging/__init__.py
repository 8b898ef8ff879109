"""From first regions to the strength of each edge between them, and the order in which they merge."""

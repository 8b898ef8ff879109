"""From first regions to the order in which they merge."""

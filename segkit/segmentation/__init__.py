"""The filter, the two ways from filtered colours to segments, and their results."""

"""A benchmark's report."""

"""The mean-shift filter, and threshold mode, which groups its colours."""

"""Small regions, merged into a tree that can be cut at any level."""

"""Training merge models."""

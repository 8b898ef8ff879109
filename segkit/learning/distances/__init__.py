"""The papers' learners of Mahalanobis distances, and their validation."""

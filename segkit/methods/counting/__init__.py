"""Counting objects with no labels: a small network says where they are, and a watershed parts them."""

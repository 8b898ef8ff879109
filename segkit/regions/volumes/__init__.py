"""Objects in three dimensions, a few slices at a time. A *section* is the part of an object in one slice."""

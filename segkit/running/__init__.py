"""Running a method on files: whole or in tiles, one or a batch."""

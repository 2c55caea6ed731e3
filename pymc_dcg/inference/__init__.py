"""Step methods and starting points."""

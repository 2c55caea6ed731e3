"""The numerics of the step methods, on arrays alone."""

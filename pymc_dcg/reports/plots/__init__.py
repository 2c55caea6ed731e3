"""Plots of a result. Each takes ``ax=`` and returns matplotlib axes."""

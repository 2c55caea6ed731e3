"""Summaries, diagnostics, effects and plots. They read results only."""

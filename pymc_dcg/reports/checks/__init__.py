"""The checks behind `diagnose`. Each returns one verdict."""

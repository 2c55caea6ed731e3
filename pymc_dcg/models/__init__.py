"""The models, their priors and the Jacobian, as PyMC variables."""

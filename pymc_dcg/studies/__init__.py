"""Studies that take many fits: replications, other priors, other lags."""

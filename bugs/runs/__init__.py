"""Runs that are too long for one call: stored on disk as they go, or continued until they have converged."""

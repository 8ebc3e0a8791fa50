"""JAGS for Python, only much faster."""

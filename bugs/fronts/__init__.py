"""The ways to drive a model: the command line, JAGS scripts, and the functions of rjags."""

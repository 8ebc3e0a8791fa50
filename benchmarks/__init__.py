"""Measure bugs beside JAGS, NIMBLE and nutpie. Run `python -m benchmarks --help` in the project's root."""

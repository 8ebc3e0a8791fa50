"""Checking and comparing models, with no edit to their text."""

"""Compiled code: how it is built, cached and called. Nothing here knows about models."""

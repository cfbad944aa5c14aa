"""Clusters and neighbours. Nothing here knows about years or scenarios."""

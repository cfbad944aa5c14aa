"""Neighbours, clusters, centres, point patterns and spatial regression. Nothing here knows about years."""

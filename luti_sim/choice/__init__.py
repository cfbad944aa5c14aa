"""Utility formulas and logit estimators. Nothing here knows about years or scenarios."""

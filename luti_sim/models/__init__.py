"""A region's variables at a level, and its fitted and calibrated location models."""

"""Location determinants from points: how they cluster, their density, and what goes with it."""

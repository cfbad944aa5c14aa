"""The scale study: how much the zoning changes the answer, why, and what removes it."""

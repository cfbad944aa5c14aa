"""Road networks, routing and accessibility indices. Nothing here knows about years or scenarios."""

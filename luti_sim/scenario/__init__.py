"""The scenario file as a validated object: variables, controls and events."""

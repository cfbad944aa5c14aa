"""The region file as a validated object: zones, jobs, attributes, roads and places."""

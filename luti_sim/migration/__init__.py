"""From an UrbanSim model to a region and a scenario."""

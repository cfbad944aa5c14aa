"""The state, one module per step, the year loop, ensembles and the run folder."""

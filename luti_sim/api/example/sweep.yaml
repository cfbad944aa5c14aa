# yaml-language-server: $schema=scenario.schema.json
# Every combination is run, and compared with the first. Try: luti-sim run sweep.yaml --out runs/sweep
extends: station.yaml
sweep:
  jobs.growth.services: [0.012, 0.02]
  events.0.year: [2028, 2038]

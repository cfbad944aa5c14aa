# yaml-language-server: $schema=scenario.schema.json
# A policy states only how it differs. Run it, then: luti-sim compare runs/baseline runs/station
extends: baseline.yaml
name: New station
events:
  - year: 2028
    add_place: {kind: stations, point: [-2400, -1500]}
  # Other events to try:
  # - {year: 2030, capacity: {zones: Centre, scale: 1.2}}
  # - {year: 2030, boundary: {inside: {where: land_use != 'rural'}}}
  # - {year: 2030, close_links: {where: {name: Ring}}}
  # - {year: 2030, open_employer: {zones: 01A1-01, segment: industry, jobs: 800}}
  # - {year: 2030, until: 2035, bonus: {zones: {near: stations, km: 0.8}, utility: 0.2}}

# From 2015, wards over 4 km from the centre may replace the jobs that leave, but not add any.
extends: baseline.yaml
name: Growth boundary
events:
  - year: 2015
    boundary: {inside: {near: centre, km: 4}}

# The set-up of Jones, Thomas and Peeters (2015): no constants, no size term, one year's new jobs.
extends: baseline.yaml
name: As in the paper
years: [2011, 2012]
jobs:
  utility: log(time_centre) + log(dist_train) + log(dist_motorway)
  relocation: 0
  size: null
  calibrate: false
average_by: zones
uncertainty: false

name: Baseline
region: region.yaml
years: [2015, 2040]
variables:
  acc_jobs: {shimbel: jobs}
  time_centre: {time_to: centre}
  dist_train: {distance_to: stations}
  dist_ramp: {distance_to: ramps}
jobs:
  utility: log(acc_jobs) + log(dist_train) + log(dist_ramp)
  growth: 0.01
  relocation: 0.10
replications: 100
seed: 1
scale: {junctions: ramps}

name: Baseline
region: region.yaml
years: [2011, 2036]
variables:
  acc_jobs: {shimbel: jobs}
  time_centre: {time_to: centre}
  dist_train: {distance_to: ic_stations}
  dist_motorway: {distance_to: junctions}
jobs:
  utility: log(acc_jobs) + log(dist_train) + log1p(population / area)
  growth: 0.01
  relocation: 0.10
replications: 100
seed: 1
scale: {stations: ic_stations}

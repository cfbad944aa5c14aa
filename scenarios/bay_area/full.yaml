# Jobs, four income groups, construction, prices and congestion.
extends: baseline.yaml
name: Full
variables:
  acc_workers: {shimbel: workers}
  near_jobs: {hansen: jobs, decay: 0.1}
jobs:
  utility: log(acc_workers) + log(dist_train) + log(dist_ramp) + log1p(population / area) + log(job_price)
  fixed: {log(job_price): -1}   # an assumption: the data hold no prices
  prices: true
  supply: true                  # nor floor space, so 5% of it is taken to be vacant
households:
  utility: log(near_jobs) + log(dist_train) + log(price)
  fixed:                        # assumptions: the poorer are more sensitive to price
    lowest: {log(price): -2}
    lower: {log(price): -1.5}
    higher: {log(price): -1}
    highest: {log(price): -0.6}
  growth: 0.01
  relocation: 0.10
  capacity: houses + flats
  prices: true
  supply: true
commuting: {mean_minutes: 22}   # an assumption: the data hold no trip table
traffic:
  peak_share: 0.18              # an assumption, kept low because everyone drives here
  curves:
    - {where: {facility: [freeway, freeway_connector]}, alpha: 0.2, beta: 6, ratio: 0.75}   # the agency's
value_of_time: 18               # dollars an hour

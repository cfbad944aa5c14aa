name: Residents
region: region.yaml
years: [2017, 2040]
variables:
  time_centre: {time_to: centre}
households:
  utility: log(time_centre)
  growth: 0.005
  relocation: 0.10

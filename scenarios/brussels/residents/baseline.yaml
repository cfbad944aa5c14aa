name: Residents
region: region.yaml
years: [2017, 2040]
variables:
  acc_people: {shimbel: households}
  time_centre: {time_to: centre}
households:
  utility: log(acc_people) + log(time_centre)
  growth: 0.005
  relocation: 0.10

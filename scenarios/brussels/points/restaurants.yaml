# Where the restaurants of Brussels were on 1 January 2013, as far as OpenStreetMap knew. For "luti-sim points".
name: restaurants
region: ../region.yaml   # its zones are the window; its attributes and places can be terms
credits: "Restaurants at 2013-01-01: (c) OpenStreetMap contributors, ODbL."
points:
  file:
    url: https://raw.githubusercontent.com/PasLoin/Osm-python-analyse_Belgium/6dcb3cf5a73bca9964b700a37a8a429c50412ff8/pbf_analyse/history/01_01_2013_brussels_capital_region.pbf
    sha256: 0533098e51162800b65170154b8466ea97d379d585ceea91f86c9b57b5b63da1
  where: {amenity: restaurant}
  label: name
variables:
  dist_centre: {distance_to: centre}
  dist_train: {distance_to: ic_stations}
max_km: 8   # at the default of 4.2 km, L(d) - d has not yet begun to fall
response: log(density)
terms: log(dist_centre) + log(dist_train) + log1p(population / area) + log1p(jobs / area)

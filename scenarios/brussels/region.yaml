# The Brussels-Capital Region, read from the published files as they are.
name: Brussels-Capital Region
jobs_label: in-commuters   # the census table holds only workers who live outside the Region: 51% of its jobs
credits:
  - "Wards, in-commuters (Census 2011) and population: Statbel (Statistics Belgium), open data licence."
  - "Roads and motorway junctions at 2013-01-01: (c) OpenStreetMap contributors, ODbL."
  - "Stations: iRail, CC0."

zones:
  file:
    url: https://raw.githubusercontent.com/phacochr/phacochr_data/3267349091edb5e1e4a6b8aac3c8cb7e680912d1/data_phacochr/STATBEL/PREPROCESSED/BXL_SS_PREPROCESSED.gpkg
    sha256: d4bca10efdd8b761eca27a8522857a5babb4711bba813068c28c4e50bc567d6b
  levels:
    ward: {column: cd_sector, label: tx_sector_descr_fr}
    section: {prefix: 7}
    former_municipality: {column: cd_sub_munty, label: tx_sub_munty_fr}
    municipality: {column: cd_munty_refnis, label: tx_munty_descr_fr}

jobs:
  file:
    url: https://raw.githubusercontent.com/lecjen/SAEV_Bxl/1ecec35c5183e44e78217acf260ab596217257ff/not%20code/INPUT/work_flow_from_out_to_bxl.xlsx
    sha256: 98078680c989dca96cf690645cd012127c8af8acea5dbf5214b4773a4fba78bc
  zone: SECTOR
  segments: {commuters: Sum of OBS_VALUE}
  unmatched: drop   # the ZZZZ rows, which the census could not locate

attributes:
  - file:
      url: https://raw.githubusercontent.com/bimd-project/bimd/8db0f8973e6a9a1c29b07ba8ae5ad6d790719072/FILE%202%20BIMD2011%20DOMAINS%20(SCORES,%20RANKS,%20DECILES)/population_2011
      sha256: 3291756edd674ddd71e305f35fb43d827a8844bb6ced38a408aa3aabe3ce46cf
    zone: CD_RES_SECTOR
    columns: {population: POPULATION}
    missing: 0        # the wards left out hold 111 residents
    unmatched: drop   # the rest of Belgium

network:   # cut at the border, so most of the ring road is missing
  file: &openstreetmap
    url: https://raw.githubusercontent.com/PasLoin/Osm-python-analyse_Belgium/6dcb3cf5a73bca9964b700a37a8a429c50412ff8/pbf_analyse/history/01_01_2013_brussels_capital_region.pbf
    sha256: 0533098e51162800b65170154b8466ea97d379d585ceea91f86c9b57b5b63da1

places:
  centre: {point: [4.3525, 50.8467], crs: "EPSG:4326"}
  junctions: {file: *openstreetmap, layer: points, where: {highway: motorway_junction}}
  stations:
    file: &stations
      url: https://raw.githubusercontent.com/iRail/stations/3239f07744f34778fa9c5289f369ebfa640ea83c/stations.csv
      sha256: e09dafaa32aee6c8302bff81ce30eb5b36e7974cdbdc6094015676b8e4ee7e9d
    x: longitude
    y: latitude
    crs: "EPSG:4326"
    label: name
    where: {country-code: be}
  ic_stations:   # where IC and IR trains stopped in 2013
    file: *stations
    x: longitude
    y: latitude
    crs: "EPSG:4326"
    label: name
    where:
      name:
        - Bosvoorde/Boitsfort
        - Brussel-Centraal/Bruxelles-Central
        - Brussel-Congres/Bruxelles-Congrès
        - Brussel-Luxemburg/Bruxelles-Luxembourg
        - Brussel-Noord/Bruxelles-Nord
        - Brussel-Schuman/Bruxelles-Schuman
        - Brussel-Zuid/Bruxelles-Midi
        - Etterbeek
        - Linkebeek

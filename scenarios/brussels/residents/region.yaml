# The residents of the Brussels-Capital Region in several years, for the back-test.
name: Brussels-Capital Region
households_label: residents
credits:
  - "Wards and population: Statbel (Statistics Belgium), open data licence."
  - "Roads at 2013-01-01: (c) OpenStreetMap contributors, ODbL."
zones:
  file:
    url: https://raw.githubusercontent.com/phacochr/phacochr_data/3267349091edb5e1e4a6b8aac3c8cb7e680912d1/data_phacochr/STATBEL/PREPROCESSED/BXL_SS_PREPROCESSED.gpkg
    sha256: d4bca10efdd8b761eca27a8522857a5babb4711bba813068c28c4e50bc567d6b
  levels:
    ward: {column: cd_sector, label: tx_sector_descr_fr}
    section: {prefix: 7}
    former_municipality: {column: cd_sub_munty, label: tx_sub_munty_fr}
    municipality: {column: cd_munty_refnis, label: tx_munty_descr_fr}

network:   # cut at the border, so most of the ring road is missing
  file:
    url: https://raw.githubusercontent.com/PasLoin/Osm-python-analyse_Belgium/6dcb3cf5a73bca9964b700a37a8a429c50412ff8/pbf_analyse/history/01_01_2013_brussels_capital_region.pbf
    sha256: 0533098e51162800b65170154b8466ea97d379d585ceea91f86c9b57b5b63da1

places:
  centre: {point: [4.3525, 50.8467], crs: "EPSG:4326"}
year: 2017
households:
  file: &series ${LUTI_SIM_DATA}/brussels/ward_population_2011_2017.csv
  zone: ward
  segments: {all: pop_2017}
  unmatched: drop   # the ZZZZ rows, which have no ward
observed:
  2011:
    households: {file: *series, zone: ward, segments: {all: pop_2011}, unmatched: drop}
  2014:
    households: {file: *series, zone: ward, segments: {all: pop_2014}, unmatched: drop}

# Intercity trains call at the site of Anderlecht's local station.
extends: baseline.yaml
name: IC station in Anderlecht
events:
  - year: 2015
    add_place: {kind: ic_stations, name: Anderlecht, point: [4.2918, 50.8179], crs: "EPSG:4326"}

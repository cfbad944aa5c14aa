extends: baseline.yaml
name: Leopold II tunnel closed
events:
  - year: 2015
    close_links: {where: {name: Tunnel Léopold II - Leopold II-tunnel}}

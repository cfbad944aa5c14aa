extends: baseline.yaml
name: High growth
jobs:
  growth: 0.02

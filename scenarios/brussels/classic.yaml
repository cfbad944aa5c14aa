# The baseline on the classic stack: times from pandana, coefficients from choicemodels.
extends: baseline.yaml
name: Classic
router: pandana
estimator: choicemodels

format_version: 1
choice_model:
  specification: {utility: x}
  alternatives: [a, b]
  categories: {}
  coefficients: {x: 1.0986122886676934}
  log_likelihood: -2.249340578475857
  null_log_likelihood: -2.772588722239781
  observations: 4
  covariances:
    hessian:
    - [1.333332473425662]
    bhhh:
    - [1.3333333333329174]
    robust:
    - [1.3333316135189612]

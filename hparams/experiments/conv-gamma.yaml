extends: error
title: "Conv-Small Gamma"
about: |
  Rasmus et al. (2015) on MNIST, with the `rasmus` preset: 600 steps an epoch. The published figure is
  for 150 epochs.
settings: {model: gamma, encoder: conv-small, epochs: 150}
variants:
  gamma, conv-small: {}
columns:
  100 labels: {labels: 100}
tables:
  - title: Test error, %
    values: {"Error, %": test_error}
    published:
      Rasmus et al.:
        gamma, conv-small: [0.89 ± 0.50]

extends: error
title: "VAT with Conv-Small"
about: |
  MNIST, with the preset's settings for this pair: entropy minimisation, and 938 steps an epoch, of 32
  labelled and 64 unlabelled rows. The thesis has no figure for it.
settings: {model: vat, encoder: conv-small, epochs: 10}
seeds: [8340, 8794, 2773]
variants:
  vat, conv-small: {}
columns:
  100 labels: {labels: 100}
tables:
  - title: Test error, %
    values: {"Error, %": test_error}

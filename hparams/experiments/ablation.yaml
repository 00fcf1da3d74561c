extends: error
title: "The slides' ablation: which denoising costs matter"
about: |
  Rasmus et al. (2015) on MNIST, as Larsen's slides quote it, with the `rasmus` preset. The published
  rows are for 150 epochs.
settings: {preset: rasmus, epochs: 150}
variants:
  supervised: {model: supervised}
  gamma: {model: gamma}
  ladder-bottom: {model: ladder-bottom}
  ladder: {model: ladder}
columns:
  100 labels: {labels: 100}
  1000 labels: {labels: 1000}
  all labels: {labels: 60000}
tables:
  - title: Test error, %
    values: {"Error, %": test_error}
    figure: bars
    published:
      slides:
        supervised: [21.74 ± 1.77, 5.70 ± 0.20, 0.80 ± 0.03]
        gamma: [3.06 ± 1.44, 1.53 ± 0.10, 0.78 ± 0.03]
        ladder-bottom: [1.09 ± 0.32, 0.90 ± 0.05, 0.59 ± 0.03]
        ladder: [1.06 ± 0.37, 0.84 ± 0.08, 0.57 ± 0.02]

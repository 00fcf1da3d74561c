extends: error
title: "The thesis's further work: clean and attacked error at an equal budget"
about: |
  MNIST with 100 labels. Every variant takes the same number of steps, of 100 labelled and 250
  unlabelled rows, and none is tuned. Compare each with the plain model above it. FGM is the thesis's
  attack at size 0.3. PGD takes 20 steps within L∞ 0.1. The universal perturbation has L∞ size 0.2.
  Every `vat` has the exact power iteration, `probe_noise=shared`, and hidden noise of 0.5.
  The experiment `conv-vat` gives `conv-small` its own settings.
settings: {labels: 100, epochs: 10}
variants:
  ladder: {model: ladder}
  ladder+mlp: {model: ladder, combinator: mlp}
  ladder+amlp: {model: ladder, combinator: amlp}
  ladder+universal: {model: ladder, universal_epsilon: 0.1}
  vat: {model: vat, probe_noise: shared}
  vat+at: {model: vat, probe_noise: shared, at_epsilon: 2.0}
  vat+entropy: {model: vat, probe_noise: shared, entropy: 1.0}
  vat+conv-small: {model: vat, encoder: conv-small, entropy: 0,
                   hidden_noise: 0.5, labelled_batch: 100, unlabelled_batch: 250}
  pi: {model: pi}
  temporal-ensembling: {model: temporal-ensembling}
columns:
  "": {}
measures:
  - tf_ssl.experiments.measures:fast_gradient
  - tf_ssl.experiments.measures:projected_gradient
  - tf_ssl.experiments.measures:universal
tables:
  - title: Test error, %
    values:
      Clean: test_error
      FGM L2: fgm_2
      FGM L∞: fgm_inf
      PGD: pgd_inf
      Universal: universal_inf
    figure: bars

extends: error
title: "Figure 6.2: one to five power iterations"
about: |
  MNIST with 100 labels. The thesis plots this study without its numbers, so the published rows come
  from the author's logs: the best validation error within 25 epochs, over five seeds.
settings: {labels: 100, epochs: 25}
variants:
  vat: {model: vat, probe_noise: shared}  # so that every iteration is exact
  lvac: {model: lvac}
  lvan: {model: lvan}
columns:
  K=1: {}  # the default, so Table 6.2's hybrids serve
  K=2: {power_iterations: 2}
  K=3: {power_iterations: 3}
  K=4: {power_iterations: 4}
  K=5: {power_iterations: 5}
tables:
  - title: Test error, %
    values: {"Error, %": test_error}
    figure: trend
    published:
      author's logs:
        vat: [5.78 ± 1.86, 5.56 ± 1.90, 5.26 ± 1.45, 5.26 ± 1.41, 6.10 ± 1.46]
        lvac: [2.82 ± 0.13, 3.16 ± 0.38, 2.84 ± 0.34, 2.80 ± 0.26, 2.98 ± 0.22]
        lvan: [3.40 ± 0.23, 3.14 ± 0.15, 3.22 ± 0.38, 3.02 ± 0.24, 3.18 ± 0.34]

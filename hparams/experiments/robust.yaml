title: "One model that is both accurate and robust"
about: |
  MNIST with 100 labels. FGM is the thesis's unclipped attack at L∞ size 0.3, and PGD takes 20 unclipped steps
  within the same size. Adapted PGD takes them past the network's threshold, among the values that this
  size can reach. The published rows are the thesis's most accurate model and its most robust.
settings: {data: mnist, labels: 100, epochs: 8}
seeds: [1, 2, 3]
variants:
  auto, preset=robust: {model: auto, preset: robust}
measures:
  - tf_ssl.experiments.measures:fast_gradient
  - tf_ssl.experiments.measures:far_projected_gradient
  - tf_ssl.experiments.measures:past_threshold
tables:
  - title: Test error, %
    values: {Clean: test_error, FGM: fgm_inf, PGD: far_pgd_inf, Adapted PGD: past_threshold_inf}
    published:
      thesis, lvan-lw:
        auto, preset=robust: ["1.25", "59.63", null, null]
      thesis, vat:
        auto, preset=robust: ["2.14", "15.78", null, null]

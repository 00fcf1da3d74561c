title: "The slides' semi-supervised GAN, alone and in an ensemble"
about: |
  Salimans et al. (2016) on MNIST with 100 labels. `labels alone` is the same discriminator without the
  generator. The slides' own table is for other data; the published row is the thesis's Table 6.1, after 300 epochs.
settings: {data: mnist, model: ssgan, labels: 100, epochs: 20}
seeds: [0, 1, 2]
variants:
  labels alone: {unsupervised_weight: 0}
  one model: {}
  ensemble of 10: {members: 10}
tables:
  - title: Test error, %
    values: {"Error, %": test_error}
    published:
      Salimans:
        one model: [0.93 ± 0.065]

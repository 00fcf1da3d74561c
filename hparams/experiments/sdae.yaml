title: "The slides' autoencoders: plain against denoising"
about: |
  Vincent et al. (2010) on MNIST, as Larsen's slides quote it. `no pretraining` is the same network from
  random weights, on the same labels, and spends the whole run on them. The published ± is the slides' own,
  not a spread over seeds.
settings: {data: mnist, model: sdae, epochs: 40}
seeds: [0, 1, 2]
variants:
  no pretraining: {pretraining: 0}
  SAE: {corruption: 0}
  SDAE: {corruption: 0.25}
columns:
  1000 labels: {labels: 1000}
  all labels: {labels: 60000}
tables:
  - title: Test error, %
    values: {"Error, %": test_error}
    figure: bars
    published:
      slides:
        SAE: [null, 1.40 ± 0.23]
        SDAE: [null, 1.28 ± 0.22]

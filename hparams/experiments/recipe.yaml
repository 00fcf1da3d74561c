title: "What each of auto's ingredients is worth on pictures"
about: |
  MNIST with 20 labels, where the ingredients matter most, on a schedule a quarter as long as five minutes allow on two cores.
  Each row takes one away. The errors are on 5,000 training rows that the run never sees.
settings: {data: mnist, model: auto, labels: 20, validation: 5000, epochs: 3}
seeds: [1, 2, 3]
variants:
  whole: {}
  no first guesses: {trust: 0, labelled_batch: 64}
  a graph of pixels: {graph: values}
  no warp: {warp: 0}
  no noise: {noise: 0}
  no balance: {balance: 0}
  unsure rows kept: {confidence: 0}
tables:
  - title: Validation error, %
    values: {"Error, %": validation_error}

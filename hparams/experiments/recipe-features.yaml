extends: recipe
title: "What each of auto's ingredients is worth on plain features"
about: |
  MNIST with 100 labels and its pixel order ignored. Each row takes one ingredient away, and the
  last takes the flows too. The errors are on 5,000 training rows that the run never sees.
settings: {labels: 100, permutation_invariant: true, epochs: 20}
variants:
  whole: {}
  no step towards a rival: {epsilon_0: 0}
  no flows: {flow: 0}
  no principal components: {components: 0, flow: 0}

extends: recipe
title: "What auto's ingredients are worth where classes overlap"
about: |
  Fashion-MNIST with 100 labels, which brings in ingredients that MNIST does not need. Each row takes
  one away. The errors are on 5,000 training rows that the run never sees.
settings: {data: fashion_mnist, labels: 100, epochs: 4}
variants:
  whole: {}
  unsure rows kept: {confidence: 0}
  no anchor: {anchor: 0}

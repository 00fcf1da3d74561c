# The sources have no settings for CIFAR-100, so it takes CIFAR-10's. No accuracy has been measured.
extends: cifar10
automatic:
  data: [cifar100]
rules: []

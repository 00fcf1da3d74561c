# What `tune` searches, always on a log scale.

# Where one of these presets applies: [low, start, high].
published:
  thesis:  # Shinoda (2017), section 5.4
    ranges:
      lambda_0: [500, 1000, 5000]
      lambda_1: [5, 10, 50]
      lambda_2: [0.01, 0.1, 1]
      epsilon_0: [0.01, 1, 10]
      epsilon_1: [1.0e-3, 0.1, 0.5]
      epsilon_2: [1.0e-5, 1.0e-3, 0.1]
    starts:  # where a model's differs
      vat: {epsilon_0: 5}

# Otherwise: from the value that `fit` would use, down and up by this factor.
factors:
  lambda_0: 10
  lambda_1: 10
  lambda_2: 10
  lambda_top: 20
  epsilon_0: 8
  epsilon_1: 10
  epsilon_2: 100
  at_epsilon: 8
  universal_epsilon: 4
  entropy: 10
  regulariser_weight: 10
  learning_rate: 10
  noise: 3

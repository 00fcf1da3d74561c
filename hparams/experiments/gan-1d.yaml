title: "The slides' 1-D GAN: from uniform z to a Gaussian"
about: |
  Write the data first:

  ```
  python -c "import numpy as np; np.savez('gaussian.npz', x=np.random.default_rng(0).normal(4, 0.5, (10000, 1)))"
  ```

  Gaps are in the data's standard deviations. `tf-ssl generate RUN` draws the slides' picture.
settings: {data: gaussian.npz, model: gan, widths: [32], latents: 1, prior: uniform, epochs: 15}
seeds: [0, 1, 2]
variants:
  non-saturating: {}
  minimax: {generator_loss: minimax}
measures: ["tf_ssl.generation.measures:one_column"]
tables:
  - title: The samples against the data
    decimals: 3
    values:
      Gap in mean: mean_gap
      Gap in deviation: deviation_gap
      Kolmogorov-Smirnov: kolmogorov_smirnov
      Mean D(x): discriminator
      L_D: discriminator_loss
    published:
      optimum:
        non-saturating: [0, 0, 0, 0.5, 1.386]
        minimax: [0, 0, 0, 0.5, 1.386]

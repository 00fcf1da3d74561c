title: "The slides' conditional generation: is the class recognisable?"
about: |
  Larsen et al. (2016) query faces by attribute and score them with a regressor. Here the query is a class and the
  regressor is the judge, so only the order of the models can be compared: there, VAE/GAN beat VAE, which beat GAN.
  docs/generative.md defines the measures.
settings: {data: mnist, conditional: true, epochs: 20}
seeds: [0, 1, 2]
variants:
  vae: {model: vae}
  gan: {model: gan}
  vae-gan: {model: vae-gan}
measures: ["tf_ssl.generation.measures:judged"]
tables:
  - title: Samples of a given class
    decimals: 3
    values:
      Agreement, %: agreement
      Cosine, best of 10: cosine
      Squared error: squared_error
      Variance within a class: class_variance
      Fréchet distance: frechet
  - title: Real test pictures, for reference
    decimals: 3
    values:
      Agreement, %: agreement_real
      Cosine: cosine_real
      Squared error: squared_error_real

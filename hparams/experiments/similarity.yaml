title: "The slides' four generators: VAE, learned similarity, VAE/GAN and GAN"
about: |
  Larsen et al. (2016) compare these in pictures of faces, so there are no published figures. All four have one
  decoder architecture and one number of steps; `vae-disl` spends the first half of them on its GAN.
  docs/generative.md defines the measures.
settings: {data: mnist, epochs: 20}
seeds: [0, 1, 2]
variants:
  vae: {model: vae}
  vae-disl: {model: vae-disl}
  vae-gan: {model: vae-gan}
  gan: {model: gan}
measures: ["tf_ssl.generation.measures:judged"]
tables:
  - title: Samples
    figure: bars
    values:
      Fréchet distance: frechet
      Its floor: frechet_floor
      Its ceiling: frechet_ceiling
      Classifier score: classifier_score
      Coverage, %: coverage
      Memorisation: memorisation
      Judge's error, %: judge_error
  - title: Reconstructions
    decimals: 3
    values:
      Pixel error: pixel_error
      Accuracy, %: reconstruction_accuracy
      Active latents: active_latents
      Negative ELBO: negative_elbo
      Importance bound: importance_bound
  - title: Edits and interpolations
    values:
      Ink, Spearman: ink_spearman
      Ink, class kept, %: ink_class_kept
      Slant, Spearman: slant_spearman
      Slant, class kept, %: slant_class_kept
      Midpoint confidence: midpoint_confidence
      Pixel blend's: blend_confidence

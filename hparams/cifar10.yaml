# Settings from the sources, for 4,000 labels. No accuracy has been measured with them here.
# Only gamma and vat have published values; the other models share their encoder and inputs.
automatic:
  data: [cifar10]
  model: [supervised, at, vat, ladder, gamma, ladder-bottom, lvac, lvac-lw, lvan, lvan-lw,
          pi, temporal-ensembling]
rules:
  # Rasmus et al. (2015), with the settings of github.com/CuriousAI/ladder.
  - set: {encoder: conv-large, zca: true, lambda_top: 4,
          unlabelled_batch: 100, epochs: 70, decay: 0.14}
  # Miyato et al. (2017), with the settings of github.com/takerum/vat_tf, whose encoder is wider.
  - when: {model: [vat]}
    set: {shift: 2, flip: true, epsilon_0: 8, learning_rate: 0.001,
          labelled_batch: 32, unlabelled_batch: 128, epochs: 500, decay: 0.08}
  - when: {model: [vat], shift: [0]}
    set: {epsilon_0: 10}

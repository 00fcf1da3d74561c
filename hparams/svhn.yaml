# Miyato et al. (2017), with the settings of github.com/takerum/vat_tf, for 1,000 labels.
# No accuracy has been measured with them here. Only vat has published values.
extends: cifar10
automatic:
  data: [svhn_cropped]
rules:
  - set: {zca: false, flip: false}
  # The source's 120 epochs of 400 steps are 84 passes over these rows.
  - when: {model: [vat]}
    set: {epsilon_0: 3.5, epochs: 84, decay: 0.33}
  - when: {model: [vat], shift: [0]}
    set: {epsilon_0: 2.5}

# Rasmus et al. (2015), with the settings of github.com/CuriousAI/ladder.
automatic:
  data: [mnist]
  model: [supervised, gamma, ladder-bottom]
rules:
  - set: {slope: 0, unlabelled_batch: 100, epochs: 150, decay: 0.33}
  - when: {model: [supervised]}
    set: {hidden_noise: 0.5}
  - when: {labels: [100]}
    set: {lambda_0: 1000, lambda_1: 10, lambda_2: 0.1, lambda_top: 0.5}
  - when: {labels: [1000]}
    set: {lambda_0: 2000, lambda_1: 20, lambda_2: 0.1, lambda_top: 10}
  - when: {labels: [60000]}
    set: {lambda_0: 1000, lambda_1: 1, lambda_2: 0.01, lambda_top: 2}
  - when: {model: [ladder], labels: [1000]}
    set: {hidden_noise: 0.2}
  - when: {model: [ladder-bottom], labels: [100]}
    set: {lambda_0: 5000}
  - when: {model: [ladder-bottom], labels: [60000]}
    set: {lambda_0: 2000}
  - when: {encoder: [conv-small]}
    set: {lambda_top: 1}

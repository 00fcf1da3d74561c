# Shinoda (2017), Appendix A. The network and the schedule of its chapter 5 are Config's defaults.
automatic:
  data: [mnist]
  model: [at, vat, ladder, lvac, lvac-lw, lvan, lvan-lw, pi, temporal-ensembling]
rules:
  - when: {labels: [50]}
    set: {lambda_0: 1504, lambda_1: 16.15, lambda_2: 0.0381,
          epsilon_0: 0.0733, epsilon_1: 0.3897, epsilon_2: 8.372e-2}
  - when: {labels: [100]}
    set: {lambda_0: 1966, lambda_1: 14.20, lambda_2: 0.1563,
          epsilon_0: 0.0731, epsilon_1: 0.4822, epsilon_2: 1.402e-3}
  - when: {labels: [1000]}
    set: {lambda_0: 3883, lambda_1: 12.35, lambda_2: 0.0539,
          epsilon_0: 2.5206, epsilon_1: 0.0143, epsilon_2: 6.002e-4}
  - when: {model: [lvac-lw], labels: [50]}
    set: {lambda_0: 1000, lambda_1: 10, lambda_2: 0.1,
          epsilon_0: 1.0, epsilon_1: 0.1, epsilon_2: 1.0e-3}
  - when: {model: [vat], labels: [50, 100]}
    set: {epsilon_0: 5.0}
  - when: {model: [vat], labels: [1000]}
    set: {epsilon_0: 2.5}
  # From the author's run records.
  - when: {model: [ladder, lvac, lvac-lw, lvan, lvan-lw], labels: [50]}
    set: {unlabelled_batch: 150}
  # From the author's code. At so small an ε this noise is what the cost mostly smooths against.
  - when: {model: [lvac, lvac-lw]}
    set: {site_noise: 0.5}
  # The rest of that code's cost pass. With `site_noise` alone, one class can absorb part of another.
  - when: {model: [lvac-lw]}
    set: {cost_site: activation, cost_sigma: 0.5}
  # The author's probe, which redraws its noise.
  - when: {model: [vat], encoder: [dense]}
    set: {probe_noise: fresh}
  # Ours, since the thesis has no convolutional results. docs/departures.md has the trials.
  - when: {model: [vat], encoder: [conv-small]}
    set: {entropy: 1, hidden_noise: 0.2, labelled_batch: 32, unlabelled_batch: 64}

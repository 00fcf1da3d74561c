# Our own: `auto`, trained to resist the thesis's L∞ attack on pictures.
rules:
  # With half this noise, the network learned to defeat the one step that it is trained on.
  - when: {model: [auto]}
    set: {robust_epsilon: 0.3, noise: 0.2, warp: 0.4, minutes: 15}

# Our own: `auto`, trained to resist the thesis's L∞ attack on pictures.
rules:
  - when: {model: [auto]}
    set: {robust_epsilon: 0.3, warp: 0.4}

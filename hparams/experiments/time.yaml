extends: error
title: "Table 6.3: seconds per epoch"
about: |
  The runs of Table 6.2 at 100 labels. Ours count the training steps only, and the mean includes
  compiling. The thesis used another machine, so compare the ratios between models.
columns:
  "": {labels: 100}
tables:
  - title: Seconds per epoch
    values: {Median: median_epoch_seconds, Mean: mean_epoch_seconds}
    published:
      thesis:
        vat: ["10.25", 28.81 ± 23.00]
        ladder: ["16.00", 16.01 ± 0.35]
        lvac: ["52.00", 45.25 ± 9.00]
        lvac-lw: ["65.25", 65.80 ± 22.00]
        lvan: ["36.75", 38.66 ± 8.00]
        lvan-lw: ["42.50", 46.36 ± 8.80]

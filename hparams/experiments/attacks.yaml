extends: error
title: "Tables 6.4 to 6.6: error under a fast gradient attack"
about: |
  The runs of Table 6.2, after one unclipped step of size 0.3 away from the predicted class. The
  published rows are for 250 epochs and five seeds. Their `ladder` at 50 labels is no target: those
  checkpoints had 4.6 to 8.3% clean error. Crosses in the figures mark the clean error.
measures: [tf_ssl.experiments.measures:fast_gradient]
tables:
  - title: "Table 6.4: test error under L∞, %"
    values: {"Error, %": fgm_inf}
    figure: bars
    crosses: test_error
    published:
      thesis:
        vat: [22.34 ± 5.25, 15.78 ± 1.38, 10.62 ± 0.40]
        ladder: [53.59 ± 6.04, 58.31 ± 1.77, 53.24 ± 1.71]
        lvac: [49.03 ± 2.07, 48.22 ± 1.01, 36.03 ± 1.26]
        lvac-lw: [34.04 ± 6.01, 31.26 ± 1.94, 27.32 ± 3.37]
        lvan: [59.30 ± 4.62, 60.35 ± 2.90, 39.53 ± 1.13]
        lvan-lw: [55.52 ± 2.49, 59.63 ± 2.14, 42.85 ± 2.18]
  - title: "Table 6.5: test error under L1, %"
    values: {"Error, %": fgm_1}
    published:
      thesis:
        vat: [9.52 ± 7.59, 2.99 ± 1.59, 2.41 ± 0.21]
        ladder: [25.79 ± 5.39, 1.55 ± 0.44, 1.52 ± 0.10]
        lvac: [2.88 ± 1.79, 1.72 ± 0.12, 1.38 ± 0.07]
        lvac-lw: [4.91 ± 3.74, 1.44 ± 0.06, 1.18 ± 0.15]
        lvan: [1.83 ± 0.36, 1.38 ± 0.08, 1.60 ± 0.13]
        lvan-lw: [1.60 ± 0.24, 1.33 ± 0.09, 1.66 ± 0.10]
  - title: "Table 6.6: test error under L2, %"
    values: {"Error, %": fgm_2}
    published:
      thesis:
        vat: [9.91 ± 7.54, 3.47 ± 1.68, 2.58 ± 0.23]
        ladder: [68.60 ± 6.51, 2.31 ± 0.41, 2.31 ± 0.22]
        lvac: [3.33 ± 1.82, 2.16 ± 0.14, 1.78 ± 0.17]
        lvac-lw: [4.05 ± 3.70, 1.93 ± 0.11, 1.58 ± 0.09]
        lvan: [2.46 ± 0.39, 1.95 ± 0.22, 2.20 ± 0.05]
        lvan-lw: [2.41 ± 0.30, 1.89 ± 0.16, 2.28 ± 0.20]

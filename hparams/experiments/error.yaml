title: "Table 6.2: six models at 50, 100 and 1000 labels"
about: |
  Shinoda (2017) on MNIST, with the settings of its Appendix A. The published rows are for 250 epochs
  and five seeds, or ten at 50 labels. The printed table appears to give each run's best epoch, so the
  like-for-like row is the last-epoch mean of the author's logs (github.com/sakishinoda/tf-ssl).
settings: {data: mnist, epochs: 250}
seeds: [8340, 8794, 2773, 967, 2368]
variants:
  vat: {model: vat}
  ladder: {model: ladder}
  lvac: {model: lvac}
  lvac-lw: {model: lvac-lw}
  lvan: {model: lvan}
  lvan-lw: {model: lvan-lw}
columns:
  50 labels: {labels: 50}
  100 labels: {labels: 100}
  1000 labels: {labels: 1000}
tables:
  - title: Test error, %
    values: {"Error, %": test_error}
    figure: bars
    published:
      thesis:
        vat: [5.38 ± 2.92, 2.14 ± 0.64, 1.11 ± 0.05]
        ladder: [1.86 ± 0.43, 1.45 ± 0.36, 1.10 ± 0.05]
        lvac: [2.42 ± 1.05, 1.65 ± 0.12, 1.28 ± 0.07]
        lvac-lw: [4.08 ± 3.55, 1.39 ± 0.06, 1.11 ± 0.12]
        lvan: [1.52 ± 0.20, 1.30 ± 0.09, 1.48 ± 0.03]
        lvan-lw: [1.42 ± 0.12, 1.25 ± 0.06, 1.51 ± 0.06]
      author's logs:
        vat: ["9.03", "2.87", "1.92"]
        ladder: ["2.00", "1.56", "1.19"]
        lvac: ["2.56", "1.72", "1.37"]
        lvac-lw: ["4.36", "1.45", "1.26"]
        lvan: ["1.71", "1.40", "1.59"]
        lvan-lw: ["1.58", "1.33", null]

extends: error
title: "Table 6.4 on the attacked rows' own batch moments"
about: |
  The L∞ attack of size 0.3, with every layer then normalised by the moments of the attacked test set.
  The author's code scores `vat` in training mode, which does that to each batch, and the other models
  as the `attacks` experiment does. It is no defence: one attacked row cannot move a batch's moments.
measures: [tf_ssl.experiments.measures:renormalised]
tables:
  - title: Test error under L∞, %
    values: {"Error, %": renormalised_inf}
    published:
      thesis:
        vat: [22.34 ± 5.25, 15.78 ± 1.38, 10.62 ± 0.40]

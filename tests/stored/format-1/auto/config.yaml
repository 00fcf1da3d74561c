model: auto
data: null
target: null
test: null
labels: null
validation: 0
preset: null
seed: 0
epochs: 2
learning_rate: 0.006
beta_1: 0.9
decay: 0.7
labelled_batch: 6
unlabelled_batch: 12
compiled: false
precision: float32
strategy: single
minutes: 5.0
permutation_invariant: true
graph: values
trust: 1.0
warm_start: 0.3
anchor: 0.5
temperature: 0.5
components: 0
filters: []
widths:
- 8
noise: 0.16
epsilon_0: 0.157
warp: 0.0
flip: false
forest_share: 0.3
linear_share: 0.2
forest_leaves: 4
reasons:
- On hidden labels, a neighbour graph erred on 0%, a forest on 0% and a linear model
  on 0%.
- So the forest gets 49% of the vote, the linear model 24%, and a network that learns
  from all rows the rest.
run:
  format: 1
  given:
  - compiled
  - epochs
  - forest_leaves
  - forest_share
  - labelled_batch
  - linear_share
  - model
  - permutation_invariant
  - unlabelled_batch
  - widths
  fingerprint: 3779a33180cae76c
  versions:
    tf_ssl: 0.1.0
    python: 3.11.7
    tensorflow: 2.22.1
    keras: 3.16.0
    numpy: 2.4.6

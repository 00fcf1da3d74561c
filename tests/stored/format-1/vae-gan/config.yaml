model: vae-gan
data: null
target: null
test: null
labels: null
validation: 0
preset: null
seed: 0
epochs: 2
learning_rate: 0.0005
beta_1: 0.5
decay: 0.2
labelled_batch: 6
unlabelled_batch: 12
compiled: false
precision: float32
strategy: single
widths:
- 8
bounded: true
latents: 4
filters: []
conditional: false
use_unlabelled: false
generator_loss: non-saturating
similarity_weight: 1.0
content_weight: 0.05
run:
  format: 1
  given:
  - compiled
  - epochs
  - labelled_batch
  - latents
  - model
  - unlabelled_batch
  - widths
  fingerprint: 3779a33180cae76c
  versions:
    tf_ssl: 0.1.0
    python: 3.11.7
    tensorflow: 2.22.1
    keras: 3.16.0
    numpy: 2.4.6

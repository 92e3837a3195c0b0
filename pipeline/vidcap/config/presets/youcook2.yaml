# YouCook2, with the steps' true times given.
#
# Layout of the data: docs/papers.md. The official validation videos are the test split, as in
# the papers, and a tenth of the training videos choose the epoch.
dataset: {format: youcook2, root: data/youcook2}

features:
  frames: {backbone: resnet50.a1_in1k, layer: pool, frames: 16}
  audio: {backbone: mfcc, frames: 16}

extract: {on_error: skip} # some downloads are shorter than their annotations

experiments:
  nearest: {model: nearest, streams: [frames]}
  sa: {model: sa, streams: [frames, audio]}
  ma_lstm: {model: ma_lstm, streams: [frames, audio]}

train:
  seeds: [1, 2, 3]
  min_count: 2
  max_words: 25

report: {against: nearest}

# ActivityNet Captions, with the segments' true times given.
#
# Layout of the data: docs/papers.md. val_2 is the test split, and a tenth of the training videos
# choose the epoch.
dataset: {format: activitynet, root: data/activitynet}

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
  min_count: 3
  max_words: 40

report: {against: nearest}

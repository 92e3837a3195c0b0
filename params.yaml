# A few hundred synthetic clips, made on the spot: the whole pipeline in minutes.
#
# Edit this file and run `dvc repro`: only what your edit touches runs again.
# `vidcap check` finds mistakes first, and `vidcap preset` lists the papers' settings.

dataset:
  format: demo # or msvd, msrvtt, charades, activitynet, ..., subtitles, or table (your own CSV)
  root: data/demo # holds the annotations and, at any depth, the videos

# Each entry becomes a store in data/features/.
#   backbone: vgg16, googlenet, c3d, x3d_m, ..., any timm name, hf:NAME, module:factory, flow, mfcc
#   layer:    map (a grid of regions, 7x7 by default), pool (one vector), or a paper's name such as fc7
#   frames:   how many times to sample, evenly over the clip
#   size:     the side of the input; the demo's clips have 128 pixels, and most backbones take 224
#   weights:  pretrained (the default), a path, or random
# Features made elsewhere need no videos:  theirs: {import: features/i3d.h5}
features:
  regions: {backbone: resnet18.a1_in1k, layer: map, grid: 4, size: 128, frames: 4}
  frames: {backbone: resnet18.a1_in1k, layer: pool, size: 128, frames: 4}
  colours: {backbone: resnet18.a1_in1k, layer: stage1, grid: 1, size: 128, frames: 4} # pool loses them
  motion: {backbone: flow, frames: 4}
  audio: {backbone: mfcc, frames: 4}

extract: # for every feature, unless it sets its own
  decoder: decord # or pyav
  precision: auto # half precision where the hardware has it; or fp32, or int8
  on_error: fail # or skip: go on without broken videos

# Each entry becomes a folder in models/ and a row of the table. Besides its model's settings,
# it may hold its own train: {...} and decode: {...}.
#   model: mam_rnn, ma_lstm, m_lstm, transformer, mean_pool, s2vt, sa, lstm_e, p_rnn, hrne,
#          gru_rcn, maam, fgm, language_model, retrieval, vlm, most_common, nearest, or module:Class
# A system that was run elsewhere:  theirs: {predictions: their_captions.json}
experiments:
  mam_rnn:
    model: mam_rnn
    streams: [regions]
    embeddings: learned # the paper's are glove, an 822 MB download
    hidden_size: 96
    attention_size: 32
    dropout: 0.2
  ma_lstm:
    model: ma_lstm
    streams: [frames, colours, motion, audio]
    hidden_size: 96
    embedding_size: 64
    attention_size: 32
    dropout: 0.2
  ma_lstm_deaf: # the same without sound
    model: ma_lstm
    streams: [frames, colours, motion]
    hidden_size: 96
    embedding_size: 64
    attention_size: 32
    dropout: 0.2

train: # for every experiment; the epoch with the best validation CIDEr-D is kept
  seeds: [1] # several give a mean and a spread
  epochs: 5
  batch_size: 80 # captions
  learning_rate: 0.01

report:
  against: ma_lstm_deaf # the row that the others are tested against

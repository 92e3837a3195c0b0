# MAM-RNN's Table 3, on Charades.
#
# Layout of the data: docs/papers.md. `vidcap check` says how much disk the features will take.
# C3D's weights are yours to download: docs/backbones.md says where from, and where to put them.
dataset:
  format: charades
  root: data/charades
  scripts: true # with the scripts, the captions come nearest to the paper's 27,847

features:
  vgg_regions: {backbone: vgg16, layer: pool5, frames: 160}
  googlenet_regions: {backbone: googlenet, layer: inception5b, frames: 160}
  c3d_regions: {backbone: c3d, layer: conv5b, frames: 160}
  vgg: {backbone: vgg16, layer: fc7, frames: 28}
  vgg_fine: {backbone: vgg16, layer: conv5_3, grid: 14, frames: 16}

experiments:
  s2vt: {model: s2vt, streams: [vgg], hidden_size: 1000, embedding_size: 500}
  sa: {model: sa, streams: [vgg], embedding_size: 468}
  maam: {model: maam, streams: [vgg_fine], hidden_size: 1316, embedding_size: 237, memory_size: 437}
  mam_rnn_vgg: {model: mam_rnn, streams: [vgg_regions]}
  mam_rnn_c3d: {model: mam_rnn, streams: [c3d_regions]}
  mam_rnn_googlenet: {model: mam_rnn, streams: [googlenet_regions]}

train:
  seeds: [1, 2, 3]
  batch_size: 64
  learning_rate: 0.0002
  max_words: 50
  min_count: 4 # 1,467 words; the paper has 1,525

report:
  against: mam_rnn_vgg
  tables:
    mam-rnn-3:
      S2VT: s2vt
      SA: sa
      MAAM: maam
      MAM-RNN (VGG): mam_rnn_vgg
      MAM-RNN (C3D): mam_rnn_c3d
      MAM-RNN (GoogLeNet): mam_rnn_googlenet

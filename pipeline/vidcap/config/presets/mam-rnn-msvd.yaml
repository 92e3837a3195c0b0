# MAM-RNN's Tables 1 and 2, on MSVD.
#
# Layout of the data: docs/papers.md. `vidcap check` says how much disk the features will take.
# C3D's weights are yours to download: docs/backbones.md says where from, and where to put them.
dataset: {format: msvd, root: data/msvd}

features:
  vgg_regions: {backbone: vgg16, layer: pool5, frames: 160}
  googlenet_regions: {backbone: googlenet, layer: inception5b, frames: 160}
  c3d_regions: {backbone: c3d, layer: conv5b, frames: 160}
  vgg: {backbone: vgg16, layer: fc7, frames: 28}
  googlenet: {backbone: googlenet, layer: pool, frames: 28}
  c3d: {backbone: c3d, layer: fc6, frames: 28}
  flow: {backbone: flow, frames: 28} # stands in for a CNN on optical flow

experiments:
  fgm: {model: fgm, streams: [vgg]}
  mean_pool_vgg: {model: mean_pool, streams: [vgg], hidden_size: 1000, embedding_size: 1000}
  s2vt_vgg: {model: s2vt, streams: [vgg], hidden_size: 1000, embedding_size: 500}
  sa_vgg: {model: sa, streams: [vgg], embedding_size: 468}
  lstm_e_vgg: {model: lstm_e, streams: [vgg]}
  p_rnn_vgg: {model: p_rnn, streams: [vgg]}
  mam_rnn_vgg: {model: mam_rnn, streams: [vgg_regions]}
  mean_pool_googlenet: {model: mean_pool, streams: [googlenet], hidden_size: 1000, embedding_size: 1000}
  s2vt_vgg_flow: {model: s2vt, streams: [vgg, flow], hidden_size: 1000, embedding_size: 500}
  sa_googlenet_c3d: {model: sa, streams: [googlenet, c3d], embedding_size: 468}
  lstm_e_c3d: {model: lstm_e, streams: [c3d]}
  p_rnn_c3d: {model: p_rnn, streams: [c3d]}
  mam_rnn_c3d: {model: mam_rnn, streams: [c3d_regions]}
  mam_rnn_googlenet: {model: mam_rnn, streams: [googlenet_regions]}

train:
  seeds: [1, 2, 3]
  learning_rate: 0.0002
  captions_per_video: 20
  min_count: 6 # 2,702 words; the paper has 2,743

report:
  against: mam_rnn_vgg
  tables:
    mam-rnn-1:
      FGM: fgm
      Mean Pool: mean_pool_vgg
      S2VT: s2vt_vgg
      SA: sa_vgg
      LSTM-E: lstm_e_vgg
      p-RNN: p_rnn_vgg
      MAM-RNN: mam_rnn_vgg
    mam-rnn-2:
      Mean Pool (GoogLeNet): mean_pool_googlenet
      S2VT (RGB+flow): s2vt_vgg_flow
      SA (GoogLeNet+C3D): sa_googlenet_c3d
      LSTM-E (C3D): lstm_e_c3d
      p-RNN (C3D): p_rnn_c3d
      MAM-RNN (VGG): mam_rnn_vgg
      MAM-RNN (C3D): mam_rnn_c3d
      MAM-RNN (GoogLeNet): mam_rnn_googlenet

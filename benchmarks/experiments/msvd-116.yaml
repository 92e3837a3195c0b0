# The two papers' models on 116 real MSVD clips, at the papers' frame counts, with smaller layers.
dataset: {format: msvd, root: data/real/msvd}
features:
  regions: {backbone: resnet18.a1_in1k, layer: map, frames: 160}
  frames: {backbone: resnet18.a1_in1k, layer: pool, frames: 25}
experiments:
  mam_rnn: {model: mam_rnn, streams: [regions], embeddings: learned, hidden_size: 256, embedding_size: 256, attention_size: 64, train: {captions_per_video: 16}}
  ma_lstm: {model: ma_lstm, streams: [frames], hidden_size: 256, embedding_size: 256, attention_size: 128, attend_to: outputs}
train: {epochs: 12, learning_rate: 0.002, seeds: [1, 2, 3]}

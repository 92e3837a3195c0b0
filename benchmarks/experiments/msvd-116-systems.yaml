# Every system on 116 real MSVD clips, with small layers and 8 frames.
dataset: {format: msvd, root: data/real/msvd}
features:
  regions: {backbone: resnet18.a1_in1k, layer: map, grid: 4, frames: 8}
  middle: {backbone: resnet18.a1_in1k, layer: stage3, grid: 4, frames: 8}
  frames: {backbone: resnet18.a1_in1k, layer: pool, frames: 8}
experiments:
  most_common: {model: most_common, streams: [frames]}
  nearest: {model: nearest, streams: [frames]}
  fgm: {model: fgm, streams: [frames]}
  mean_pool: {model: mean_pool, streams: [frames], hidden_size: 128, embedding_size: 128}
  s2vt: {model: s2vt, streams: [frames], hidden_size: 128, embedding_size: 128}
  sa: {model: sa, streams: [frames], hidden_size: 128, embedding_size: 128, attention_size: 64}
  lstm_e: {model: lstm_e, streams: [frames], hidden_size: 128, embedding_size: 128}
  p_rnn: {model: p_rnn, streams: [frames], hidden_size: 128, embedding_size: 128, multimodal_size: 256}
  hrne: {model: hrne, streams: [frames], hidden_size: 128, embedding_size: 128, attention_size: 64, chunk: 2}
  gru_rcn: {model: gru_rcn, streams: [middle, regions, frames], hidden_size: 128, embedding_size: 128, attention_size: 64, channels: [8, 8, 128], segments: 4}
  maam: {model: maam, streams: [regions], hidden_size: 128, embedding_size: 128, attention_size: 64, memory_size: 128}
  m_lstm: {model: m_lstm, streams: [frames], hidden_size: 128, embedding_size: 128}
  ma_lstm: {model: ma_lstm, streams: [frames], hidden_size: 128, embedding_size: 128, attention_size: 64, attend_to: outputs}
  mam_rnn: {model: mam_rnn, streams: [regions], hidden_size: 128, embedding_size: 128, attention_size: 64, embeddings: learned}
  transformer: {model: transformer, streams: [frames], hidden_size: 128, embedding_size: 128, layers: 1}
train: {epochs: 8, learning_rate: 0.003, batch_size: 64}
report: {against: mean_pool}

# The papers' claims on the hard synthetic data, where the truth is known.
# After `dvc repro`, run benchmarks.differences, demo_words and demo_attention in the workspace.
dataset: {format: demo, root: data/demo, hard: true}
features:
  regions: {backbone: resnet18.a1_in1k, layer: stage3, grid: 5, size: 128, frames: 8}
  motion: {backbone: flow, frames: 8}
  audio: {backbone: mfcc, frames: 8}
experiments:
  mam_none: {model: mam_rnn, attention: none, streams: [regions], embeddings: learned, hidden_size: 64, embedding_size: 32, dropout: 0.2}
  mam_frame: {model: mam_rnn, attention: frame, streams: [regions], embeddings: learned, attention_size: 32, hidden_size: 64, embedding_size: 32, dropout: 0.2}
  mam_both: {model: mam_rnn, attention: both, streams: [regions], embeddings: learned, attention_size: 32, hidden_size: 64, embedding_size: 32, dropout: 0.2}
  m_lstm: {model: m_lstm, streams: [regions, motion, audio], hidden_size: 64, embedding_size: 32, dropout: 0.2}
  ma_basic: {model: ma_lstm, fusion: basic, streams: [regions, motion, audio], attention_size: 32, hidden_size: 64, embedding_size: 32, dropout: 0.2}
  ma_child_sum: {model: ma_lstm, streams: [regions, motion, audio], attention_size: 32, hidden_size: 64, embedding_size: 32, dropout: 0.2}
train: {epochs: 20, learning_rate: 0.006, batch_size: 80, seeds: [1, 2, 3]}

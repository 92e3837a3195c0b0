# MA-LSTM's Table 2, on MSR-VTT.
#
# Layout of the data: docs/papers.md. `vidcap check` says how much disk the features will take.
# C3D's weights are yours to download: docs/backbones.md says where from, and where to put them.
dataset: {format: msrvtt, root: data/msrvtt}

features:
  g: {backbone: googlenet, layer: pool, frames: 25}
  c: {backbone: c3d, layer: fc6, frames: 25}
  a: {backbone: mfcc, frames: 25}

experiments:
  lstm_g: {model: mean_pool, streams: [g], hidden_size: 1024, embedding_size: 1024}
  lstm_c: {model: mean_pool, streams: [c], hidden_size: 1024, embedding_size: 1024}
  lstm_gc: {model: mean_pool, streams: [g, c], hidden_size: 1024, embedding_size: 1024}
  lstm_gca: {model: mean_pool, streams: [g, c, a], hidden_size: 1024, embedding_size: 1024}
  lstm_e: {model: lstm_e, streams: [g, c, a]}
  s2vt: {model: s2vt, streams: [g, c, a], hidden_size: 1000, embedding_size: 500}
  sa: {model: sa, streams: [g, c, a], embedding_size: 468}
  m_lstm_gc_basic: {model: m_lstm, streams: [g, c], fusion: basic, hidden_size: 1024, embedding_size: 1024}
  m_lstm_gc_child_sum: {model: m_lstm, streams: [g, c], fusion: child_sum, hidden_size: 1024, embedding_size: 1024}
  ma_lstm_gc_basic: {model: ma_lstm, streams: [g, c], fusion: basic, hidden_size: 1024, embedding_size: 1024}
  ma_lstm_gc_child_sum: {model: ma_lstm, streams: [g, c], fusion: child_sum, hidden_size: 1024, embedding_size: 1024}
  ma_lstm_gca_basic: {model: ma_lstm, streams: [g, c, a], fusion: basic, hidden_size: 1024, embedding_size: 1024}
  ma_lstm_gca_child_sum: {model: ma_lstm, streams: [g, c, a], fusion: child_sum, hidden_size: 1024, embedding_size: 1024}

train:
  seeds: [1, 2, 3]
  learning_rate: 0.0001
  min_count: 1 # all 23,377 training words; the paper counts about 30,000 over all splits

decode: {beam: 5}

report:
  against: ma_lstm_gca_child_sum
  tables:
    ma-lstm-2:
      LSTM (G): lstm_g
      LSTM (C): lstm_c
      LSTM (G+C): lstm_gc
      LSTM (G+C+A): lstm_gca
      LSTM-E (G+C+A): lstm_e
      S2VT (G+C+A): s2vt
      SA (G+C+A): sa
      M-LSTM (G+C) basic: m_lstm_gc_basic
      M-LSTM (G+C) child-sum: m_lstm_gc_child_sum
      MA-LSTM (G+C) basic: ma_lstm_gc_basic
      MA-LSTM (G+C) child-sum: ma_lstm_gc_child_sum
      MA-LSTM (G+C+A) basic: ma_lstm_gca_basic
      MA-LSTM (G+C+A) child-sum: ma_lstm_gca_child_sum

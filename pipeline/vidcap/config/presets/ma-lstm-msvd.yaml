# MA-LSTM's Table 1, on MSVD.
#
# Layout of the data: docs/papers.md. `vidcap check` says how much disk the features will take.
# C3D's weights are yours to download: docs/backbones.md says where from, and where to put them.
dataset: {format: msvd, root: data/msvd}

features:
  g: {backbone: googlenet, layer: pool, frames: 25}
  v: {backbone: vgg16, layer: fc7, frames: 25}
  c: {backbone: c3d, layer: fc6, frames: 25}
  flow: {backbone: flow, frames: 25} # stands in for the paper's O and M
  g_low: {backbone: googlenet, layer: inception3b, frames: 25}
  g_middle: {backbone: googlenet, layer: inception4e, frames: 25}
  g_high: {backbone: googlenet, layer: inception5b, frames: 25}

experiments:
  lstm_g: {model: mean_pool, streams: [g], hidden_size: 1024, embedding_size: 1024}
  lstm_v: {model: mean_pool, streams: [v], hidden_size: 1024, embedding_size: 1024}
  lstm_c: {model: mean_pool, streams: [c], hidden_size: 1024, embedding_size: 1024}
  lstm_gc: {model: mean_pool, streams: [g, c], hidden_size: 1024, embedding_size: 1024}
  lstm_e: {model: lstm_e, streams: [v, c]}
  s2vt: {model: s2vt, streams: [v, flow], hidden_size: 1000, embedding_size: 500}
  sa: {model: sa, streams: [g, flow], embedding_size: 468}
  gru_rcn: {model: gru_rcn, streams: [g_low, g_middle, g_high, g], channels: [128, 256, 256, 512], bidirectional: true}
  p_rnn: {model: p_rnn, streams: [v, c]}
  hrne: {model: hrne, streams: [v, c], hidden_size: 1024}
  m_lstm_basic: {model: m_lstm, streams: [g, c], fusion: basic, hidden_size: 1024, embedding_size: 1024}
  m_lstm_child_sum: {model: m_lstm, streams: [g, c], fusion: child_sum, hidden_size: 1024, embedding_size: 1024}
  ma_lstm_basic: {model: ma_lstm, streams: [g, c], fusion: basic, hidden_size: 1024, embedding_size: 1024}
  ma_lstm_child_sum: {model: ma_lstm, streams: [g, c], fusion: child_sum, hidden_size: 1024, embedding_size: 1024}

train:
  seeds: [1, 2, 3]
  learning_rate: 0.0001
  min_count: 1 # all 9,462 training words; the paper counts about 13,000 over all splits

decode: {beam: 5}

report:
  against: ma_lstm_child_sum
  tables:
    ma-lstm-1:
      LSTM (G): lstm_g
      LSTM (V): lstm_v
      LSTM (C): lstm_c
      LSTM (G+C): lstm_gc
      LSTM-E (V+C): lstm_e
      S2VT (V+O): s2vt
      SA (G+M): sa
      GRU-RCN (G): gru_rcn
      p-RNN (V+C): p_rnn
      HRNE (V+C): hrne
      M-LSTM (G+C) basic: m_lstm_basic
      M-LSTM (G+C) child-sum: m_lstm_child_sum
      MA-LSTM (G+C) basic: ma_lstm_basic
      MA-LSTM (G+C) child-sum: ma_lstm_child_sum

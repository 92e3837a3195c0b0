# Both papers' tables on 800 real MSR-VTT clips, through the published VGG-16, with small layers.
dataset:
  format: msrvtt
  root: data/real
  annotations: [msrvtt/test_videodatainfo.json]
  splits: msrvtt_800
  videos: msrvtt_800/videos

features:
  pool5: {backbone: vgg16, layer: pool5, frames: 8}
  fc7: {backbone: vgg16, layer: fc7, frames: 8}
  pool4: {backbone: vgg16, layer: pool4, frames: 8}
  flow: {backbone: flow, frames: 8}

experiments:
  most_common: {model: most_common, streams: [fc7]}
  nearest_pool5: {model: nearest, streams: [pool5]}
  nearest_fc7_flow: {model: nearest, streams: [fc7, flow]}

  fgm: {model: fgm, streams: [fc7]}
  m_lstm: &small {model: m_lstm, streams: [fc7, flow], hidden_size: 128, embedding_size: 128, dropout: 0.3}
  lstm_e: {<<: *small, model: lstm_e, streams: [fc7]}
  s2vt: {<<: *small, model: s2vt, streams: [fc7]}
  mean_pool: {<<: *small, model: mean_pool, streams: [fc7]}
  p_rnn: {<<: *small, model: p_rnn, streams: [fc7], multimodal_size: 128}
  transformer: {<<: *small, model: transformer, streams: [fc7], layers: 1}
  ma_lstm: &attentive {<<: *small, model: ma_lstm, attention_size: 64}
  mam_rnn: {<<: *attentive, model: mam_rnn, streams: [pool5], embeddings: learned} # GloVe is an 822 MB download
  maam: {<<: *attentive, model: maam, streams: [pool5], memory_size: 128}
  sa: {<<: *attentive, model: sa, streams: [fc7]}
  hrne: {<<: *attentive, model: hrne, streams: [fc7], chunk: 2}
  gru_rcn: {<<: *attentive, model: gru_rcn, streams: [pool4, pool5, fc7], channels: [8, 8, 128], segments: 4}

train: {patience: 3, learning_rate: 0.003, min_count: 4, max_words: 20}

report:
  against: nearest_fc7_flow
  play_clips: false
  tables:
    mam-rnn-1:
      FGM: fgm
      Mean Pool: mean_pool
      S2VT: s2vt
      SA: sa
      LSTM-E: lstm_e
      p-RNN: p_rnn
      MAM-RNN: mam_rnn
    ma-lstm-2:
      LSTM (G): mean_pool
      LSTM-E (G+C+A): lstm_e
      S2VT (G+C+A): s2vt
      SA (G+C+A): sa
      M-LSTM (G+C) child-sum: m_lstm
      MA-LSTM (G+C) child-sum: ma_lstm

# The preset papers-today on 800 real MSR-VTT clips, with both papers' ablations.
dataset:
  format: msrvtt
  root: data/real
  annotations: [msrvtt/test_videodatainfo.json]
  splits: msrvtt_800
  videos: msrvtt_800/videos

features:
  patches: {backbone: "hf:google/siglip2-base-patch16-224", layer: map, frames: 4}
  frames: {backbone: "hf:google/siglip2-base-patch16-224", layer: pool, frames: 4}

experiments:
  mam_rnn: &mam_rnn
    model: mam_rnn
    streams: [patches]
    embeddings: learned
    hidden_size: 128
    embedding_size: 128
    attention_size: 64
    train: {learning_rate: 0.006, captions_per_video: 4}
  mam_rnn_frame: {<<: *mam_rnn, attention: frame}
  mam_rnn_none: {<<: *mam_rnn, attention: none}

  # Fusion is child-sum unless it says basic.
  m_lstm: &m_lstm
    model: m_lstm
    streams: [frames, patches]
    hidden_size: 128
    embedding_size: 128
    train: {learning_rate: 0.01, captions_per_video: 2}
  m_lstm_basic: {<<: *m_lstm, fusion: basic}
  ma_lstm: &ma_lstm {<<: *m_lstm, model: ma_lstm, attention_size: 64}
  ma_lstm_basic: {<<: *ma_lstm, fusion: basic}
  ma_lstm_one_stream: {<<: *ma_lstm, streams: [frames]}

  nearest: {model: nearest, streams: [frames]}

train: {seeds: [1, 2, 3], epochs: 12, schedule: cosine, typical_captions: 8, min_count: 5, max_words: 20}

decode: {beam: 8, consensus: 64}

report: {against: nearest, metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr, Support, Coverage], play_clips: false}

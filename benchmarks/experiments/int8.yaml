# What int8 does to caption scores: two frames of SigLIP 2, on 800 real MSR-VTT clips.
dataset:
  format: msrvtt
  root: data/real
  annotations: [msrvtt/test_videodatainfo.json]
  splits: msrvtt_800
  videos: msrvtt_800/videos

features:
  frames: &frames {backbone: "hf:google/siglip2-base-patch16-224", frames: 2, precision: fp32}
  patches: &patches {<<: *frames, layer: map}
  frames_int8: {<<: *frames, precision: int8}
  patches_int8: {<<: *patches, precision: int8}

experiments:
  ma_lstm: &ma_lstm # as in papers-today.yaml, for half its epochs
    model: ma_lstm
    streams: [frames, patches]
    hidden_size: 128
    embedding_size: 128
    attention_size: 64
    train: {learning_rate: 0.01, captions_per_video: 2}
  ma_lstm_int8: {<<: *ma_lstm, streams: [frames_int8, patches_int8]}
  nearest: {model: nearest, streams: [frames]}
  nearest_int8: {model: nearest, streams: [frames_int8]}

train: {seeds: [1, 2, 3], epochs: 6, schedule: cosine, typical_captions: 8, min_count: 5, max_words: 20}

report: {against: ma_lstm, play_clips: false}

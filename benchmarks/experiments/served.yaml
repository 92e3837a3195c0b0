# A cheap run on 800 real MSR-VTT clips, to compare served captions with scored ones.
dataset: {format: msrvtt, root: data/real, annotations: [msrvtt/test_videodatainfo.json], splits: msrvtt_800, videos: msrvtt_800/videos}
features:
  frames: {backbone: resnet18.a1_in1k, frames: 4}
experiments:
  nearest: {model: nearest, streams: [frames]}
  ma_lstm:
    model: ma_lstm
    streams: [frames]
    hidden_size: 128
    embedding_size: 128
    attention_size: 64
    train: {epochs: 3, learning_rate: 0.003, min_count: 4}
    decode: {beam: 8, consensus: 32, no_repeat_ngram: 2}
  lm:
    model: language_model
    checkpoint: distilbert/distilgpt2
    streams: [frames]
    train: {epochs: 1, typical_captions: 4, captions_per_video: 4, batch_size: 32, max_words: 16}
    decode: {beam: 3, retrieved_consensus: true}
report: {against: nearest, play_clips: false}

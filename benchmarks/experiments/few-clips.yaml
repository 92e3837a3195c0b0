# The preset few-clips on 800 real MSR-VTT clips, with a row for each ingredient and a baseline.
dataset:
  format: msrvtt
  root: data/real
  annotations: [msrvtt/test_videodatainfo.json]
  splits: msrvtt_800
  videos: msrvtt_800/videos

features:
  frames: {backbone: "hf:google/siglip2-base-patch16-224", frames: 4}
  fc7: {backbone: vgg16, layer: fc7, frames: 8}
  fc7_int8: {backbone: vgg16, layer: fc7, frames: 8, precision: int8}
  flow: {backbone: flow, frames: 8}

experiments:
  best:
    model: language_model
    streams: [frames]
    extra_text: &text {format: msrvtt, root: data/real, annotations: [msrvtt/train_val_videodatainfo.json]}
    train: &train {epochs: 3, typical_captions: 8, captions_per_video: 8, batch_size: 32, schedule: cosine}
    decode: &decode {beam: 8, retrieved_consensus: true}
  retrieval: {model: retrieval, streams: [frames], extra_text: *text}
  own_captions: {model: language_model, streams: [frames], train: *train, decode: *decode}
  own_retrieval: {model: retrieval, streams: [frames]}
  no_retrieval: {model: language_model, streams: [frames], neighbours: 0, train: *train, decode: {beam: 1}}
  ma_lstm: &ma_lstm # as in msrvtt-800.yaml
    model: ma_lstm
    streams: [fc7, flow]
    hidden_size: 128
    embedding_size: 128
    attention_size: 64
    dropout: 0.3
    train: {seeds: [1, 2, 3], epochs: 7, learning_rate: 0.002, min_count: 4}
  ma_lstm_int8: {<<: *ma_lstm, streams: [fc7_int8, flow]}

train: {max_words: 20}

report: {against: retrieval}

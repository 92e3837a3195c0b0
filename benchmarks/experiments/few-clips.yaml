# The preset few-clips on 800 real MSR-VTT clips, with one more row that has neither ingredient.
dataset:
  format: msrvtt
  root: data/real
  annotations: [msrvtt/test_videodatainfo.json]
  splits: msrvtt_800
  videos: msrvtt_800/videos

features:
  frames: {backbone: "hf:google/siglip2-base-patch16-224", frames: 4}

experiments:
  best:
    model: language_model
    streams: [frames]
    extra_text: &text {format: msrvtt, root: data/real, annotations: [msrvtt/train_val_videodatainfo.json]}
  retrieval: {model: retrieval, streams: [frames], extra_text: *text}
  own_captions: {model: language_model, streams: [frames]}
  own_retrieval: {model: retrieval, streams: [frames]}

train: {epochs: 3, typical_captions: 8, captions_per_video: 8, batch_size: 32, schedule: cosine, max_words: 20}

decode: {beam: 8, retrieved_consensus: true}

report: {against: retrieval, metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr, Support, Coverage], play_clips: false}

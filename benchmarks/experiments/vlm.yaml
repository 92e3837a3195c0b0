# The preset vlm on 800 real MSR-VTT clips.
dataset:
  format: msrvtt
  root: data/real
  annotations: [msrvtt/test_videodatainfo.json]
  splits: msrvtt_800
  videos: msrvtt_800/videos

features:
  frames: {backbone: "hf:google/siglip2-base-patch16-224", frames: 4} # to retrieve captions by
  tokens: {backbone: "hf:HuggingFaceTB/SmolVLM2-256M-Video-Instruct", layer: tokens, frames: 1}

experiments:
  vlm: {model: vlm, streams: [tokens]}
  vlm_tuned:
    model: vlm
    streams: [frames, tokens]
    neighbours: 32
    train: {epochs: 1, typical_captions: 8, captions_per_video: 8, batch_size: 32, schedule: cosine, max_words: 20}
    decode: {beam: 5, consensus: 16, retrieved_consensus: true}

report: {against: vlm}

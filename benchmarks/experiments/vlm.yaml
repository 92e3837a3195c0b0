# The preset vlm on 800 real MSR-VTT clips.
dataset:
  format: msrvtt
  root: data/real
  annotations: [msrvtt/test_videodatainfo.json]
  splits: msrvtt_800
  videos: msrvtt_800/videos

features:
  tokens: {backbone: "hf:HuggingFaceTB/SmolVLM2-256M-Video-Instruct", layer: tokens, frames: 1}

experiments:
  vlm: {model: vlm, streams: [tokens]}
  vlm_tuned:
    model: vlm
    streams: [tokens]
    train: {epochs: 1, typical_captions: 8, captions_per_video: 8, batch_size: 32, schedule: cosine}

report: {against: vlm}

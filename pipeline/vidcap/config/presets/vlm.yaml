# A video-language model, as it is and tuned on a few hundred of your own clips.
#
# It needs: pip install 'vidcap[transformers]'. docs/pretrained.md explains each part.
dataset: {format: table, root: data/mine} # the videos, and a table with video and caption columns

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

report: {against: vlm, metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr, Support, Coverage]}

# Good captions from a few hundred of your own clips, on a laptop.
#
# It needs: pip install 'vidcap[transformers]'. docs/pretrained.md explains each part.
dataset: {format: table, root: data/mine} # the videos, and a table with video and caption columns

features:
  frames: {backbone: "hf:google/siglip2-base-patch16-224", frames: 4}

experiments:
  best:
    model: language_model
    streams: [frames]
    extra_text: {format: msrvtt, root: data/msrvtt} # its training captions; no videos are needed
  retrieval: # no training: it copies a caption
    model: retrieval
    streams: [frames]
    extra_text: {format: msrvtt, root: data/msrvtt}
  own_captions: {model: language_model, streams: [frames]} # best, without the extra text

train:
  epochs: 3
  typical_captions: 8
  captions_per_video: 8
  batch_size: 32
  schedule: cosine
  max_words: 20

decode: {beam: 8, retrieved_consensus: true}

report: {against: retrieval, metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr, Support, Coverage]}

# The recipe of few-clips, on MSVD. Not a paper's setting.
#
# It has not been run on the full data set. Layout of the data: docs/papers.md.
dataset: {format: msvd, root: data/msvd}

features:
  frames: {backbone: "hf:google/siglip2-base-patch16-224", frames: 4}

experiments:
  best: {model: language_model, streams: [frames]}
  retrieval: {model: retrieval, streams: [frames]} # no training: it copies a caption

train:
  epochs: 3
  typical_captions: 8
  captions_per_video: 8
  batch_size: 32
  schedule: cosine
  max_words: 20

decode: {beam: 8, retrieved_consensus: true}

report: {against: retrieval, metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr, Support, Coverage]}

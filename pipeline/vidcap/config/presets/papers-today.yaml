# MAM-RNN and MA-LSTM on SigLIP 2, for a few hundred of your own clips.
#
# It needs: pip install 'vidcap[transformers]'. docs/papers.md explains the settings.
dataset: {format: table, root: data/mine} # the videos, and a table with video and caption columns

features: # both come from one pass
  patches: {backbone: "hf:google/siglip2-base-patch16-224", layer: map, frames: 4}
  frames: {backbone: "hf:google/siglip2-base-patch16-224", layer: pool, frames: 4}

experiments:
  mam_rnn:
    model: mam_rnn
    streams: [patches]
    embeddings: learned
    hidden_size: 128
    embedding_size: 128
    attention_size: 64
    train: {learning_rate: 0.006, captions_per_video: 4}
  ma_lstm:
    model: ma_lstm
    streams: [frames, patches] # of the second it takes each frame's mean
    hidden_size: 128
    embedding_size: 128
    attention_size: 64
    train: {learning_rate: 0.01, captions_per_video: 2}
  nearest: {model: nearest, streams: [frames]}

train:
  epochs: 12 # of 4,000 captions. With many fewer, give it more epochs and a lower min_count
  schedule: cosine
  typical_captions: 8
  min_count: 5
  max_words: 20

decode: {beam: 8, consensus: 64}

report: {against: nearest, metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr, Support, Coverage]}

# Finding events in videos that benchmarks/joined.py makes of 800 real MSR-VTT clips.
dataset: {format: table, root: data/joined}

features:
  timeline: {backbone: resnet18.a1_in1k, size: 128, fps: 1}

experiments:
  mean_pool:
    model: mean_pool
    streams: [timeline]
    events: found
    hidden_size: 128
    embedding_size: 128

train: {epochs: 6, schedule: cosine, learning_rate: 0.006, typical_captions: 8, min_count: 5, max_words: 20}

decode: {beam: 3}

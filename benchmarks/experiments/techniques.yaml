# Each technique alone, on msvd-770's data. Some have only one seed, to save time.
dataset: {format: msvd, root: data, annotations: [real/msvd/sents_val_lc_nopunc.txt, real/msvd/sents_test_lc_nopunc.txt], splits: splits, videos: none}
features:
  vectors:
    import: [data/real/msvd_vectors/msvd_val_gl_feats.h5, data/real/msvd_vectors/msvd_test_gl_feats.h5]
    ids: [data/rows/val.txt, data/rows/test.txt]
    key: feats
experiments:
  plain: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256}
  beam: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, decode: {beam: 5}}
  length_penalty: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, decode: {beam: 5, length_penalty: 1}}
  no_repeat: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, decode: {no_repeat_ngram: 2}}
  consensus: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, decode: {beam: 16, consensus: 256}}
  ensemble: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, decode: {ensemble: true}}
  averaging: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {weight_averaging: 0.99}}
  smoothing: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {seeds: 1, label_smoothing: 0.1}}
  sampling: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {seeds: 1, scheduled_sampling: 0.25}}
  cosine: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {seeds: 1, schedule: cosine}}
  patience: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {seeds: 1, patience: 1}}
  self_critical: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {seeds: 1, self_critical_epochs: 10}}
  transformer: {model: transformer, streams: [vectors], layers: 1, train: {seeds: 1}, decode: {beam: 1}}
  averaged_consensus: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {weight_averaging: 0.99}, decode: {beam: 16, consensus: 256}}
  self_critical_consensus: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {seeds: 1, self_critical_epochs: 10}, decode: {beam: 16, consensus: 256, no_repeat_ngram: 2}}
train: {epochs: 6, captions_per_video: 8, learning_rate: 0.002, seeds: [1, 2, 3]}
report: {against: plain}

# Each training option alone, on a smaller mean_pool with one seed. The data is msvd-770's.
dataset: {format: msvd, root: data, annotations: [real/msvd/sents_val_lc_nopunc.txt, real/msvd/sents_test_lc_nopunc.txt], splits: splits, videos: none}
features:
  vectors:
    import: [data/real/msvd_vectors/msvd_val_gl_feats.h5, data/real/msvd_vectors/msvd_test_gl_feats.h5]
    ids: [data/rows/val.txt, data/rows/test.txt]
    key: feats
experiments:
  plain: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256}
  averaging: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {weight_averaging: 0.99}}
  smoothing: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {label_smoothing: 0.1}}
  sampling: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {scheduled_sampling: 0.25}}
  cosine: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {schedule: cosine}}
  self_critical: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {self_critical_epochs: 10}}
  transformer: {model: transformer, streams: [vectors], layers: 1, decode: {beam: 1}}
train: {epochs: 5, learning_rate: 0.002}
report: {against: plain}

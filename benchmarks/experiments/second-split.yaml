# The best of techniques.yaml, on a split whose test clips played no part in choosing it.
dataset: {format: msvd, root: data, annotations: [real/msvd/sents_val_lc_nopunc.txt, real/msvd/sents_test_lc_nopunc.txt], splits: second, videos: none}
features:
  vectors:
    import: [data/real/msvd_vectors/msvd_val_gl_feats.h5, data/real/msvd_vectors/msvd_test_gl_feats.h5]
    ids: [data/rows/val.txt, data/rows/test.txt]
    key: feats
experiments:
  plain: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256}
  best: {model: mean_pool, streams: [vectors], hidden_size: 256, embedding_size: 256, train: {weight_averaging: 0.99}, decode: {beam: 16, consensus: 256}}
train: {epochs: 6, captions_per_video: 8, learning_rate: 0.002, seeds: [1, 2, 3]}
report: {against: plain}

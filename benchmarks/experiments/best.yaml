# The default mean_pool against the best configuration and the best single model, on msvd-770's data.
dataset: {format: msvd, root: data, annotations: [real/msvd/sents_val_lc_nopunc.txt, real/msvd/sents_test_lc_nopunc.txt], splits: splits, videos: none}
features:
  vectors:
    import: [data/real/msvd_vectors/msvd_val_gl_feats.h5, data/real/msvd_vectors/msvd_test_gl_feats.h5]
    ids: [data/rows/val.txt, data/rows/test.txt]
    key: feats
experiments:
  mean_pool: {model: mean_pool, streams: [vectors]}
  best: {model: mean_pool, streams: [vectors], decode: {beam: 16, consensus: 1024, no_repeat_ngram: 2, ensemble: true}}
  single: {model: mean_pool, streams: [vectors], train: {self_critical_epochs: 10}, decode: {beam: 16, consensus: 256, no_repeat_ngram: 2}}
train: {epochs: 5, seeds: [1, 2, 3]}
report: {against: mean_pool}

# 770 MSVD clips, split 470/100/200, as one imported vector each. Models have default settings,
# and each way of decoding is tried on the same three seeds of mean_pool.
dataset: {format: msvd, root: data, annotations: [real/msvd/sents_val_lc_nopunc.txt, real/msvd/sents_test_lc_nopunc.txt], splits: splits, videos: none}
features:
  vectors:
    import: [data/real/msvd_vectors/msvd_val_gl_feats.h5, data/real/msvd_vectors/msvd_test_gl_feats.h5]
    ids: [data/rows/val.txt, data/rows/test.txt]
    key: feats
experiments:
  most_common: {model: most_common, streams: [vectors], train: {seeds: [1]}}
  nearest: {model: nearest, streams: [vectors], train: {seeds: [1]}}
  mean_pool: {model: mean_pool, streams: [vectors]}
  ma_lstm: {model: ma_lstm, streams: [vectors], train: {seeds: [1]}}
  beam: {model: mean_pool, streams: [vectors], decode: {beam: 5}}
  length_penalty: {model: mean_pool, streams: [vectors], decode: {beam: 5, length_penalty: 1}}
  no_repeat: {model: mean_pool, streams: [vectors], decode: {no_repeat_ngram: 2}}
  consensus: {model: mean_pool, streams: [vectors], decode: {beam: 16, consensus: 64}}
  ensemble: {model: mean_pool, streams: [vectors], decode: {ensemble: true}}
train: {epochs: 5, seeds: [1, 2, 3]}
report: {against: mean_pool}

# 770 MSVD clips, split 470/100/200, as one imported vector each. Models have default settings.
dataset: {format: msvd, root: data, annotations: [real/msvd/sents_val_lc_nopunc.txt, real/msvd/sents_test_lc_nopunc.txt], splits: splits, videos: none}
features:
  vectors:
    import: [data/real/msvd_vectors/msvd_val_gl_feats.h5, data/real/msvd_vectors/msvd_test_gl_feats.h5]
    ids: [data/rows/val.txt, data/rows/test.txt]
    key: feats
experiments:
  most_common: {model: most_common, streams: [vectors]}
  nearest: {model: nearest, streams: [vectors]}
  mean_pool: {model: mean_pool, streams: [vectors]}
  ma_lstm: {model: ma_lstm, streams: [vectors]}
train: {epochs: 5}
report: {against: nearest}

# Three backbones on 116 real MSVD clips. Only the name differs.
dataset: {format: msvd, root: data/real/msvd}
features:
  resnet18: {backbone: resnet18.a1_in1k, frames: 8}
  resnet50: {backbone: resnet50.a1_in1k, frames: 8}
  dinov2: {backbone: "hf:facebook/dinov2-small", frames: 8}
experiments:
  resnet18: {model: mean_pool, streams: [resnet18], hidden_size: 128, embedding_size: 128}
  resnet50: {model: mean_pool, streams: [resnet50], hidden_size: 128, embedding_size: 128}
  dinov2: {model: mean_pool, streams: [dinov2], hidden_size: 128, embedding_size: 128}
train: {epochs: 12, learning_rate: 0.003, batch_size: 64, seeds: [1, 2, 3]}
report: {against: resnet18}

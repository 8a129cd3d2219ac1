learner: fairfold.learners.gnn.modern.learner:GatLearner
task: graphs
target_kinds: [classification, regression, multilabel]
cost: {seconds: 120, memory: 1500, each: {epochs: 100}, shared: [stop_on, patience]}

parameters:
  layers: count
  hidden: count
  heads: count # They share `hidden`, which must be a multiple of this.
  edge_features: flag # Whether they are used, if the data has any.
  norm: [batch, layer, none]
  residual: flag
  feed_forward: flag
  last_relu: flag # Whether the last convolution is followed by a ReLU, as the others are.
  virtual_node: flag
  walk_steps: whole # The length of the random-walk encodings, or 0 for none.
  dropout: fraction
  pooling: [sum, mean, max]
  head_layers: count # The linear layers after pooling.
  batch_size: count
  optimiser: [AdamW, Adam]
  learning_rate: positive
  weight_decay: nonnegative
  clip_norm: nonnegative # 0 turns clipping off.
  warmup_epochs: whole
  scheduler: [cosine, none]
  stop_on: [loss, accuracy, metric, last]
  patience: count
  epochs: count

unused:
  virtual_node: {layers: [1]}

grids:
  default:
    layers: [3, 6]
    hidden: [64, 256]
    heads: 4
    edge_features: true
    norm: batch
    residual: true
    feed_forward: true
    last_relu: true
    virtual_node: [false, true]
    walk_steps: 16
    dropout: [0, 0.3]
    pooling: [sum, mean]
    head_layers: 2
    batch_size: 32
    optimiser: AdamW
    learning_rate: [3e-4, 2e-3]
    weight_decay: 1e-2
    clip_norm: 1
    warmup_epochs: 5
    scheduler: cosine
    stop_on: [loss, accuracy]
    patience: 200
    epochs: 200
  small:
    layers: 3
    hidden: 32
    heads: 2
    virtual_node: false
    dropout: 0
    learning_rate: 2e-3
    warmup_epochs: 2
    patience: 50
    epochs: 50

smoke: {epochs: 2, warmup_epochs: 0}

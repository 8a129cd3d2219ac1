learner: fairfold.learners.gnn.gin:GinLearner
task: graphs
target_kinds: [classification, regression, multilabel]
cost: {seconds: 1.5, memory: 800, each: {epochs: 200}, shared: [stop_on, patience, epochs]}

parameters:
  layers: count # Layer 0, which sees no neighbours, is one of them.
  hidden: count
  train_eps: flag
  dropout: fraction
  pooling: [auto, sum, mean] # auto: mean on constant or degree features, otherwise sum.
  batch_size: count
  learning_rate: positive # Halved every 50 epochs.
  weight_decay: nonnegative
  stop_on: [loss, accuracy, metric, last]
  patience: count
  epochs: count

unused:
  train_eps: {layers: [1]}

grids:
  paper:
    layers, hidden: [[5, 64], [5, 32], [2, 64], [3, 32]]
    train_eps: [true, false]
    dropout: [0.5, 0]
    pooling: auto
    batch_size: [32, 128]
    learning_rate: 1e-2
    weight_decay: 0
    stop_on: [loss, accuracy]
    patience: 500
    epochs: 1000
  small:
    layers, hidden: [[2, 64], [3, 32]]
    train_eps: false
    dropout: 0
    batch_size: 32
    patience: 30
    epochs: 100

smoke: {epochs: 2}

learner: fairfold.learners.gnn.nodes.learner:MlpLearner
task: nodes
cost: {seconds: 1.5, memory: 2000, each: {epochs: 300}, shared: [stop_on, patience, epochs]}

parameters:
  layers: several
  hidden: count
  dropout: fraction
  input_dropout: fraction
  norm: [none, layer, batch]
  residual: flag
  feature_norm: [columns, rows, none]
  learning_rate: positive
  weight_decay: nonnegative
  stop_on: [loss, accuracy, metric, last]
  patience: count
  epochs: count

grids:
  default:
    # Plain and shallow, as for citations, or with residuals and layer normalisation.
    layers, norm, residual: [[2, none, false], [3, layer, true], [5, layer, true]]
    hidden: [64, 256]
    dropout, input_dropout: [[0.5, 0.5], [0.2, 0]]
    feature_norm: columns
    learning_rate: [1e-2, 1e-3]
    weight_decay: [5e-4, 0]
    stop_on: [loss, metric]
    patience: 100
    epochs: 1000
  small:
    layers, norm, residual, dropout, input_dropout:
      - [2, none, false, 0.5, 0.5]
      - [3, layer, true, 0.2, 0]
    hidden: 32
    learning_rate: 1e-2
    weight_decay: 5e-4
    stop_on: metric
    patience: 30
    epochs: 200

smoke: {epochs: 2}

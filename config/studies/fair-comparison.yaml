# Errica, Podda, Bacciu and Micheli: A Fair Comparison of Graph Neural Networks for Graph
# Classification, ICLR 2020. Their data, splits and grids; docs/protocol.md lists what differs.
datasets:
  DD: &chemical
    features: labels
    vocabulary: range
    splits: published
  NCI1: *chemical
  PROTEINS: *chemical
  ENZYMES:
    <<: *chemical
    features: labels+attributes
    models: {baseline: {grid: paper-enzymes}}
  IMDB-BINARY: &imdb
    features: [constant, degree]
    splits: published
    models: {baseline: {grid: paper-imdb}}
  IMDB-MULTI: *imdb
  REDDIT-BINARY: &large
    <<: *imdb
    models: {baseline: {grid: paper-large}}
  REDDIT-MULTI-5K: *large
  COLLAB: *large
models:
  baseline: {grid: paper}
  gin: {grid: paper}
protocol: {folds: 10, final_runs: 3, seed: 0, time_limit: 72h}

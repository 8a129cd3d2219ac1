# GCN, GINE and GatedGCN with the modern recipe, on three of Errica et al.'s data sets and their
# splits. Widths and epochs are cut to three CPU hours in all, by `fairfold estimate` and before any
# test score was seen. The scores may understate the models, so a report declares no win over them.
reduced_budget: true
datasets:
  ENZYMES:
    features: labels+attributes
    splits: published
    models: {gcn: &long {epochs: 100}, gine: *long, gatedgcn: *long}
  PROTEINS:
    features: labels
    splits: published
    models: {gcn: &short {epochs: 25}, gine: *short, gatedgcn: *short}
  NCI1: {features: labels, splits: published}
models:
  gcn: &recipe
    layers: 4
    hidden: 48
    virtual_node: [false, true]
    pooling: [sum, mean]
    dropout: 0.1
    learning_rate: 3e-3
    warmup_epochs: 2
    epochs: 40
  gine: *recipe
  gatedgcn: *recipe
protocol: {folds: 10, pruning: halving, final_runs: 1, seed: 0}

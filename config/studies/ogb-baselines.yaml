# The GCN and GIN baselines of the Open Graph Benchmark (Hu et al. 2020) on two of its data sets,
# with its recipe, scaffold split and ten seeds. Nothing is searched.
datasets:
  ogbg-molesol: {splits: published}
  ogbg-molbace: {splits: published}
models:
  gcn: {grid: ogb}
  gine: {grid: ogb} # OGB's GIN reads the bonds' features, which makes it GINE.
protocol: {final_runs: 10, final_validation: reuse, seed: 0}

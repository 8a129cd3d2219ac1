# Lowd and Domingos's comparison of weight learners. Each fold tests on one database, selects on
# another and learns from the rest.
task: logic
datasets:
  UW-CSE: {}
  WebKB-pages: {}
  Cora-ER: {}
  Cora-ER-transitive: {}
  WebKB: {task: nodes} # Markov logic beside stacking, on the same folds.
models:
  pl: {}
  vp: {}
  vp-pw: {}
  cd: {}
  cd-pw: {}
  dn: {}
  scg: {}
  pscg: {}
  local: {}
  stacked: {}
  markov: {}
protocol: {final_runs: 1, final_validation: reuse}

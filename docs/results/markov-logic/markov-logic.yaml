# The part of config/studies/markov-logic.yaml that the files in this folder come from.
task: logic
datasets:
  UW-CSE: {}
  WebKB-pages: {}
  Cora-ER:
    splits: cora-fold.json
    models:
      pl: &shorter {iterations: 30, steps: 100}
      vp: &small-rates {<<: *shorter, rate: [1e-7, 1e-6, 1e-5]}
      vp-pw: &per-weight {<<: *shorter, rate: [0.0001, 0.001, 0.01]}
      cd: *small-rates
      cd-pw: *per-weight
      dn: &few-samples {<<: *shorter, samples: 5}
      scg: *few-samples
      pscg: *few-samples
  WebKB: {task: nodes}
models:
  pl: &longer {grid: small, iterations: 50}
  vp: *longer
  vp-pw: *longer
  cd: *longer
  cd-pw: *longer
  dn: &second-order {grid: small, iterations: 50, samples: 20}
  scg: *second-order
  pscg: *second-order
  local: {}
  stacked: {}
  stacked-known: {learner: stacked, task: nodes, known_labels: true}
  markov: {}
protocol: {final_runs: 1, final_validation: reuse}

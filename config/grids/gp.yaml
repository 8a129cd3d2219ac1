learner: fairfold.learners.classic.gp:GaussianProcess
task: graphs
target_kinds: [classification, regression, multilabel]
cost: {seconds: 200, memory: 4000}

parameters:
  fingerprints: fairfold.learners.classic.fingerprint_names:checked_fingerprints
  noise: positive or auto # Its variance over the signal's. `auto` maximises the marginal likelihood.
  chirality: flag # If it is not given, it follows the data set's `stereo`.

grids:
  default:
    fingerprints: ecfp6+fcfp4+pairs+paths+properties
    noise: auto
  small:
    fingerprints: ecfp4+pairs+properties
    noise: 0.05

# The CPU hours that the large shipped studies take from an empty store, as [least, most] for each
# budget. A run prints them before it plans. They decide nothing.
studies:
  fair-comparison: # benchmarks/whole_study.py
    full: [8800, 46000]
    light: [180, 1300]
    basis: timed samples
  universum: # docs/results/universum, scaled by data sets and points. The light budget changes nothing.
    full: [8, 20]
    light: [8, 20]
    basis: a part, scaled up roughly
  stacking: # docs/results/stacking.md. The light budget changes nothing.
    full: [0.6, 0.6]
    light: [0.6, 0.6]
    basis: a whole run
  markov-logic: # docs/results/light.csv and markov-logic, scaled by the work and the ground clauses
    full: [300, 1000]
    light: [10, 30]
    basis: a part, scaled up roughly
  strong-baselines: # config/reference.csv. The light budget changes nothing.
    full: [1, 1]
    light: [1, 1]
    basis: a whole run

# Kou and Cohen, "Stacked Graphical Models for Efficient Inference in Markov Random Fields", SDM 2007,
# as on the authors' poster, under the names that the `stacking` study uses. The poster's competitor
# is `gibbs` on linked data and `sequential` on text. Speed-ups are by the number of Gibbs sweeps.

SLIF:
  scores: {local: 77.2, gibbs: 86.7, stacked: 90.1, stacked-2: 90.1, ceiling: 96.3}
  speed_ups: {50: 39.6, 100: 79.3}
WebKB:
  scores: {local: 58.3, gibbs: 74.2, stacked: 73.2, stacked-2: 72.1, ceiling: 73.6}
  speed_ups: {50: 43.4, 100: 87.0}
Cora:
  scores: {local: 63.9, gibbs: 72.9, stacked: 73.8, stacked-2: 73.9, ceiling: 76.9}
  speed_ups: {50: 42.7, 100: 85.4}
CiteSeer:
  scores: {local: 55.3, gibbs: 58.7, stacked: 59.8, stacked-2: 59.8, ceiling: 62.3}
  speed_ups: {50: 43.6, 100: 87.3}
AIMed:
  substitute_for: UT
  scores: {local: 73.1, sequential: 76.8, stacked: 78.3, stacked-2: 78.4, ceiling: 80.5}
NCBI-disease:
  substitute_for: Yapex
  scores: {local: 65.7, sequential: 66.8, stacked: 69.3, stacked-2: 69.2, ceiling: 70.5}
GENIA:
  scores: {local: 72.0, sequential: 77.1, stacked: 77.9, stacked-2: 78.0, ceiling: 80.3}
WikiGold:
  substitute_for: CSpace
  scores: {local: 80.3, sequential: 81.2, stacked: 82.5, stacked-2: 82.4, ceiling: 84.6}

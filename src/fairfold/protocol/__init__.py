"""Split, select, retrain and score, written once for every task and learner."""

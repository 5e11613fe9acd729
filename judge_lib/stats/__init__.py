"""The statistics of the package, as pure functions of numbers. Start with `metrics`.

The paper's Tables 1 to 4 need only the first three modules. docs/statistics.md gives the formula
and the measured coverage of each interval.

metrics     agreement, precision, recall, Cohen's kappa and Spearman's rank correlation
consensus   the k-of-n voting rule, and early stopping
bootstrap   the percentile bootstrap, over proofs or over clusters
intervals   Wilson's and Tango's score intervals, clustered by problem
paired      paired tests of two systems, non-inferiority, and Holm's correction
rates       a solver's human pass rate by post-stratification, and pass@k
"""

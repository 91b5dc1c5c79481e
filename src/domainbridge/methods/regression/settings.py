"""Every constant of the default regressor. They were chosen on half of the suite's sets."""

#: Without labels, the target's level is expected within this many standard deviations of the source's.
LEVEL_SPREAD = 2
#: A level that is taken for an instrument's offset may still be off by this many.
UNSEEN_LEVEL = 0.5
#: A column whose spread is this many times the source's, or as many times smaller, is in other units.
OTHER_UNITS = 8
#: Columns are a spectrum if there are this many, and neighbours typically correlate this well.
CURVE_WIDTH, CURVE_CORRELATION = 30, 0.95
#: A first derivative is taken over this share of a spectrum, and a second over twice as much.
DERIVATIVE_SPAN = 0.02
#: The principal axes that are kept of each view, and of a wide table, the rows that each needs.
AXES, ROWS_AN_AXIS = 64, 4
#: A word counts if this many rows have it.
WORD_ROWS = 3
#: Trees join on tables of at least this many rows and at most this many columns, and see at most this many rows.
TREE_ROWS, TREE_WIDTH, MOST_TREE_ROWS = 40, 500, 1_000_000
#: With this many rows, members are weighed half by stacking.
STACKING_ROWS = 5000
#: On a small table, trees are the mean of this many fits, each of which leaves one part out.
FOLDS = 3
#: With up to this many sources, each one's own regression is a rival that target labels can favour.
RIVAL_SOURCES = 8
#: The Gaussian process takes this many labels. With more, ridge and trees also learn what it leaves.
PROCESS_LABELS = 200
#: Its prior variances: of the slope and the members' weights, and as shares of the label's, of its two terms.
BLEND_VARIANCES, LINEAR_VARIANCES, SMOOTH_VARIANCES = (0.02, 0.2), (0.003, 0.03, 0.3), (0.01, 0.1, 1.0)
#: Its noise, as a multiple of the source's. All are equally likely, so most stand near one.
NOISES = (0.06, 0.25, 0.5, 0.7, 0.85, 1, 1.4, 2, 4, 8, 16, 64, 256)

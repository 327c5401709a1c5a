"""Every constant of effort in the search, with what it trades.

None of them bears on what is true: models are scored by the detector, and bounds by their certificates. More effort
gives tighter ranges and takes longer. `benchmarks/tightness.py` and `benchmarks/speed.py` measure the two sides.
"""

from dataclasses import dataclass

# The schedule.
FULL_EFFORT_CELLS = 18  # in a larger panel each cell gains from its neighbours, and gets less work of its own
POLISHED_AGAIN = 0.75  # the share of the goals that get a third try, where there are several budgets
SPARING_CELLS = 30  # from this many on, the family is asked for new columns in only half of the cells
CLOSE_ENOUGH = 2.5e-4  # a model this near to the proved bound ends the search for it; a plot could not show the rest
# Under plain parity the proof ends most searches early. Under the other measures it seldom does, so only the goals at
# which a mixture is farthest ahead get a second try. Trying all takes twice as long.
POLISHED_A_CELL, FEWEST_POLISHED = (0.5, 1.0), 3  # as a rule, and on a small set
SMALL_SET = 1280  # cohorts. Such a set is rugged, but a walk sees all of it.

# Proofs. Each round is a conic program, and stopping early gives a looser bound.
BUNDLE_ROUNDS = 20  # of splitting the points that share a variable; the prices are usually optimal well before
LAST_BUNDLE_ROUNDS = 4  # the same, from prices that are nearly optimal already
CUT_ROUNDS = 14  # of fitting a cut on the logistic loss to its goal; each is a fit on all rows too
CUT_PASSES, CUT_GAIN = 40, 2e-6  # such a fit ends after this many passes over the rows, or at a step that gains less
CUT_SETTLED = 2e-4  # the rounds end once no cut could gain more than this

# The reduction. Each round asks the family for models and solves the master; stopping early gives a worse mixture.
REDUCTION_ROUNDS = 25  # reaching this is reported, since a better mixture may then exist
WORTHWHILE = 2e-4  # a round that gains less than this ends the reduction
COLUMNS_AT_ONCE = 14  # models newly shown to the master: more make a larger program, and fewer need more programs
WORTH_A_COLUMN = 5e-5  # a known model that could gain less than this is not worth solving the master again

# A detector that is not convex. Each round is a whole search against its stand-in, and lays new planes this share of
# the way inside the boundary. The first leave the most room, and the last make sure that something passes.
STAND_IN_ROUNDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
SKETCH_PLANES = 12  # laid before the first round, each by one linear program. They save rounds, and slow the walk.

# Logistic models: the response to prices.
ORACLE_POINTS = 4000  # or 2% of them if that is more. A smaller sample is faster, and follows the prices less well.
ORACLE_POINTS_FOR_A_RATIO = 8000  # that can turn on a handful of approvals, which a small sample misses
ORACLE_TEMPERATURES = (0.4, 0.12)  # ever sharper sigmoids; each costs one fit, and is nearer to the true cost
ORACLE_PASSES, ORACLE_GAIN = 11, 2e-5  # a fit ends after this many passes over the rows, or at a step that gains less

# Logistic models: smooth descent. A tuple lists the shares of rows that successive sigmoids blur. A wide one
# crosses valleys, a narrow one is accurate, and each costs one descent.
DESCENT_COHORTS = 1200, 2500  # the least and the most in its sample. A smaller one is faster, and its noise steers.
COHORTS_A_BLURRED = 6  # between those, the sample is this many times the blurred rows
COHORTS_A_GROUP = 1000  # but a large table gives 2% of its cohorts, and each group after the first brings this many
WATCHED_A_RATE = 2  # comparisons of the violation test that a descent heeds. Its time goes as their number squared.
DESCENT_STEPS = 22  # more would fit that noise, and the next sigmoid goes on from here in any case
DESCENT_GAIN = 2e-5  # times the share: a step that promises less ends the descent
FROM_AFAR = (0.28, 0.15, 0.08, 0.04, 0.02)
FROM_NEARBY = (0.12, 0.05, 0.02)
NARROW = (0.07, 0.05, 0.03, 0.015)
ON_SMALL_SETS = (0.25, 0.1, 0.04)
PAYING_BACK = (0.08, 0.06, 0.04, 0.03, 0.02, 0.01, 0.005)  # a loan of logistic loss, by the last two
DRAFT_SHARES = (0.28, 0.15, 0.08)  # for a model that must hold on other rows, so none is narrow
REDRAFT_SHARES = (0.2, 0.12)

# Logistic models: when to try again.
SETTLED = 5e-4  # the unit of slack in these choices
GAINED = 3e-4  # a try that gains less than this is idle
# The idle tries in a row after which an end is left, for the low end and the high: by whether the set is small, and
# whether there is a cap on the logistic loss, which makes for more separate valleys.
PATIENCE = {(False, False): (3, 1), (False, True): (3, 3), (True, False): (4, 2), (True, True): (12, 8)}
SMOOTH_COHORTS = 100_000  # past this a row counts for so little that tries end alike, and there are fewer
LONGEST = 4  # times that, the most tries in all
UNUSED, RETRIES = 0.3, 0.6  # a model whose score is below that share of delta gets only this share of the tries
CATCH_UPS, FAR_BEHIND = 2, 0.002  # further tries, while the best model is this far behind the best mixture
LAST_TRIES, WITHIN_REACH = 3, 0.008  # long runs, at a slack that they may close; a larger one gets one run
LEEWAY = 3, 20  # a try may start from the best model at this many times delta: as a rule, and where a low end has a cap
LOAN = (0.03, 0.15)  # the range of the logistic loss that a descent may borrow
EARLY_LOANS = 4  # tried in the first pass, so that every delta can gain from what any other finds
HOPELESS = 0.01  # a descent on a loan that ends this far behind is not annealed

# Logistic models: annealing.
MOST_DIRECTIONS = 64  # single features in one walk. More reach more models, and each takes a product to set up.
STAGES_A_METRIC = 3  # of a descent or a cooling that share one. It costs as much as the rest of a stage's set-up.
ROUGH_COHORTS = 50_000  # enough for a quantile or a mean; more would only cost time


@dataclass(frozen=True)
class Cooling:
    """One cooling run: `stages` walks of `steps` steps each, from `heat` down to `chill`, both in rows.

    A walk sees only the `seen` cohorts that are nearest to the boundary, which limits how far it can go. The time is
    about stages * steps * seen. A hotter start leaves more valleys, and needs more stages to settle.
    """

    heat: float
    chill: float
    stages: int
    steps: int
    seen: int = SMALL_SET


FINISH = Cooling(heat=0.25, chill=0.04, stages=3, steps=6000, seen=768)  # after a descent
DEEPEN = Cooling(heat=0.4, chill=0.05, stages=4, steps=10_000, seen=1024)  # from the best model
SHAKE = Cooling(heat=0.8, chill=0.07, stages=6, steps=9000)  # the same for a low end under a cap on the loss
LAST_ROWS = Cooling(heat=0.7, chill=0.07, stages=12, steps=12_000, seen=1536)  # when all else has been tried
# On a small set, for the low end and the high. A hotter start would forget the best model.
ROAM = Cooling(heat=0.8, chill=0.15, stages=5, steps=5500), Cooling(heat=0.45, chill=0.15, stages=5, steps=4500)
ROAM_FAR = Cooling(heat=1.2, chill=0.08, stages=5, steps=4500)  # the same for a low end under a cap on the loss
SETTLE = Cooling(heat=0.7, chill=0.1, stages=3, steps=4000)

# Trees, rule lists and scorecards: the conditions. More of them reach more models, and each step takes longer.
MOST_COLUMNS = 64  # those that say most of the decision or the group
THRESHOLDS = 255  # on one column
ALL_THRESHOLDS = 3000  # on all columns together
MOST_COHORTS = 20_000  # a larger table is searched on a sample of about this size, and only the last run sees it all

# Trees: dynamic programming. A small table gets every split at every level, and so an exact answer.
FIRST_SPLITS = 128  # tried at the top of two levels, each with the best of all splits below it
BEAM_WORK = 15_000_000  # additions for one tree, roughly. More keep more splits at each level above the last two.
REGROW_WORK = 3_000_000  # the same for a tree or a branch that is only a start
PRICE_NOISE = 0.3  # on each class's cost for such a start. With less they are all alike; with more they miss the goal.

# Trees, rule lists and scorecards: annealing. Temperatures are in rows, for a table of n rows.
HOTTEST = (4.0, 0.05)  # a + b sqrt(n), where a run may start. A hotter one leaves more valleys, and forgets its start.
COLDEST = (0.1, 0.003)  # the same for where it may end
USUAL_STEP = 150_000  # additions. A race has more runners where a step takes fewer, and shorter runs where more.


@dataclass(frozen=True)
class Race:
    """`runners` runs of `steps` steps, and as many again in each of `rounds`, from fewer and fewer of the best.

    Many short runs cross more valleys than a few long ones, and a long one gets nearer to the limits.
    """

    runners: int
    rounds: int
    steps: int


RESPONSE = Race(runners=2, rounds=0, steps=400)  # to the master's prices
HONEST = Race(runners=6, rounds=2, steps=400)
APPROACH = Race(runners=9, rounds=1, steps=300)
IMPROVE = Race(runners=9, rounds=4, steps=300)
DRAFT = Race(runners=9, rounds=1, steps=300)
REDRAFT = Race(runners=2, rounds=0, steps=200)

# Branch and bound, for one end at effort 1.
# The rules by which it stops early are beside it, in `rashomon/branching/prover.py`.
NODES = 20_000
NODES_UNDER_A_CAP = 34_000
WORK_A_NODE = 50_000  # looks at a number, on average. It ends a search whose nodes are slower than that.

"""Every constant of effort in the search, with what it trades.

None of them bears on what is true: models are scored by the detector, and bounds by their certificates. More effort
gives tighter ranges and takes longer. `benchmarks/tightness.py` and `benchmarks/speed.py` measure the two sides.

The *slack* of a goal is the distance from its best model to its proved bound.
"""

from dataclasses import dataclass

# The schedule.
FULL_EFFORT_CELLS = 18  # in a larger panel each cell gains from its neighbours, and gets less work of its own
THIRD_TRY_SHARE = 0.75  # of the goals that get a second try, the share that get a third if there are several budgets
ALTERNATE_FROM_CELLS = 30  # from this many cells on, the family is asked for new columns in only every other cell
OPTIMALITY_TOLERANCE = 2.5e-4  # a slack this small ends the search for a goal; a plot could not show the rest
# Under plain parity the proof ends most searches early. Under the other measures it seldom does, so only the goals at
# which a mixture is farthest ahead get a second try: this many for each cell. Trying all takes twice as long.
POLISHED_PER_CELL = 0.5
POLISHED_PER_CELL_ON_SMALL_SETS = 1.0
MIN_POLISHED = 3
SMALL_SET = 1280  # cohorts. Such a set has many local optima, but a walk sees all of it.

# Proofs. Each round is a conic program, and stopping early gives a looser bound.
BUNDLE_ROUNDS = 20  # rounds of splitting the points that share a variable; the prices are usually optimal well before
WARM_BUNDLE_ROUNDS = 4  # the same, starting from prices that are nearly optimal
CUT_ROUNDS = 14  # rounds of fitting a cut on the logistic loss to its goal; each also takes a fit on all rows
CUT_FIT_PASSES = 40  # such a fit ends after this many passes over the rows
CUT_FIT_TOLERANCE = 2e-6  # or at a step that gains less than this
CUT_TOLERANCE = 2e-4  # the rounds end once no cut could gain more than this

# The reduction. Each round asks the family for models and solves the master; stopping early gives a worse mixture.
REDUCTION_ROUNDS = 25  # reaching this is reported, since a better mixture may then exist
REDUCTION_TOLERANCE = 2e-4  # a round that gains less than this ends the reduction
COLUMNS_AT_ONCE = 14  # models newly shown to the master: more make a larger program, and fewer need more programs
MIN_COLUMN_GAIN = 5e-5  # a known model that could gain less than this is not worth solving the master again

# A detector with no conic form. Each round is a whole search against its surrogate, and lays new planes this share of
# the way inside the boundary. The first leave the most room, and the last make sure that something passes.
SURROGATE_MARGINS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
SURROGATE_FIRST_PLANES = 12  # laid before the first round, by a linear program each. They save rounds, and slow a walk.

# A user's convex detector. The master is solved again for each new tangent, and fewer give a looser proof.
TANGENTS_PER_RATE = 25  # the most in one master, for each group and decision
TANGENT_TOLERANCE = 2e-6  # how far, as a difference in rates, the master's solution may still be from passing

# Logistic models: the response to prices.
ORACLE_POINTS = 4000  # or 2% of the points if that is more. A smaller sample is faster, and follows prices less well.
ORACLE_POINTS_FOR_A_RATIO = 8000  # a ratio can turn on a handful of approvals, which a small sample misses
ORACLE_TEMPERATURES = (0.4, 0.12)  # ever sharper sigmoids; each costs one fit, and is nearer to the true cost
ORACLE_PASSES = 11  # a fit ends after this many passes over the rows
ORACLE_TOLERANCE = 2e-5  # or at a step that gains less than this

# Logistic models: smooth descent, on a sample of the cohorts. A smaller sample is faster, but its noise steers.
DESCENT_COHORTS = (1200, 2500)  # the smallest and the largest sample
SAMPLE_PER_BLURRED_COHORT = 6  # between those, the sample is this many times the cohorts that the sigmoid blurs
SAMPLE_PER_GROUP = 1000  # but it has at least this many for each group after the first, and 2% of all cohorts
SAMPLE_PER_COORDINATE = 3  # and this many for each weight. With fewer, a wide table's descent fits the sample alone.
COMPARISONS_PER_RATE = 2  # comparisons of the violation test that a descent heeds. Time goes as their number squared.
DESCENT_STEPS = 22  # more would fit the sample's noise, and the next sigmoid goes on from here in any case
DESCENT_TOLERANCE = 2e-5  # a step that promises less than this times the blurred share ends the descent
# Each tuple lists the shares of rows that successive sigmoids blur. A wide sigmoid passes over local optima, a narrow
# one is accurate, and each costs one descent.
COLD_START_SHARES = (0.28, 0.15, 0.08, 0.04, 0.02)
WARM_START_SHARES = (0.12, 0.05, 0.02)
NARROW_SHARES = (0.07, 0.05, 0.03, 0.015)
SMALL_SET_SHARES = (0.25, 0.1, 0.04)
RELAXED_CAP_SHARES = (0.08, 0.06, 0.04, 0.03, 0.02, 0.01, 0.005)  # the cap on the loss is restored by the last two
DRAFT_SHARES = (0.28, 0.15, 0.08)  # for a model that must hold on other rows, so none is narrow
REDRAFT_SHARES = (0.2, 0.12)

# Logistic models: when to try again.
SLACK_UNIT = 5e-4  # the thresholds on the slack in these choices are multiples of this
MIN_GAIN = 3e-4  # a try that gains less than this is idle
# The idle tries in a row after which an end is left, as (low end, high end). The keys say whether the set is small, and
# whether there is a cap on the logistic loss, which makes for more local optima.
PATIENCE = {(False, False): (3, 1), (False, True): (3, 3), (True, False): (4, 2), (True, True): (12, 8)}
SMOOTH_COHORTS = 100_000  # past this a row counts for so little that tries end alike, and there are fewer
MAX_TRIES_PER_PATIENCE = 4  # the most tries in all, as a multiple of the patience
LOOSE_DELTA_SHARE = 0.3  # delta is loose if the best model's score is below this share of it
LOOSE_DELTA_TRIES = 0.6  # the goal then gets only this share of the tries
CATCH_UP_TRIES = 2  # further tries while the best model is far behind the best mixture
CATCH_UP_DISTANCE = 0.002  # how far behind that is
LONG_RUNS = 3  # last runs of `LONG_COOLING`, at a slack that they may close; a larger slack gets one run
LONG_RUN_SLACK = 0.008  # the largest slack that they may close
# A try may start from the best model at this many times delta: as a rule, and at a low end with a cap on the loss.
LOOSER_DELTA_FACTORS = (3, 20)
CAP_RELAXATION = (0.03, 0.15)  # the range of the amount by which a descent may at first exceed the cap on the loss
EARLY_RELAXATIONS = 4  # such descents in the first pass, so that every delta can gain from what any other finds
RELAXATION_CUTOFF = 0.01  # such a descent is not annealed if it ends this far behind the best model

# Logistic models: annealing.
MAX_DIRECTIONS = 64  # single features in one walk. More reach more models, and each takes a product to set up.
STAGES_PER_METRIC = 3  # stages of a descent or a cooling that share a metric, which doubles the cost of a set-up
SUBSAMPLE_COHORTS = 50_000  # enough for a quantile or a mean; more would only cost time


@dataclass(frozen=True)
class Cooling:
    """The schedule of one annealing run: `stages` walks of `steps` steps each. Temperatures are in rows.

    A walk sees only the `visible_cohorts` that are nearest to the boundary, which limits how far it can go. The time
    is about stages * steps * visible_cohorts. A hotter start escapes more local optima, and takes more stages to cool.
    """

    start_temperature: float
    end_temperature: float
    stages: int
    steps: int
    visible_cohorts: int = SMALL_SET


# A name with CAPPED is for a low end under a cap on the logistic loss.
FINAL_COOLING = Cooling(0.25, 0.04, stages=3, steps=6000, visible_cohorts=768)  # after a descent
INCUMBENT_COOLING = Cooling(0.4, 0.05, stages=4, steps=10_000, visible_cohorts=1024)  # from the best model
CAPPED_INCUMBENT_COOLING = Cooling(0.8, 0.07, stages=6, steps=9000)
LONG_COOLING = Cooling(0.7, 0.07, stages=12, steps=12_000, visible_cohorts=1536)  # when all else has been tried
# Reheating on a small set, as (low end, high end). A hotter start would forget the best model.
SMALL_SET_REHEATING = (Cooling(0.8, 0.15, stages=5, steps=5500), Cooling(0.45, 0.15, stages=5, steps=4500))
CAPPED_SMALL_SET_REHEATING = Cooling(1.2, 0.08, stages=5, steps=4500)
SMALL_SET_FINAL_COOLING = Cooling(0.7, 0.1, stages=3, steps=4000)

# Trees, rule lists and scorecards: the conditions. More of them reach more models, and each step takes longer.
MAX_GRID_COLUMNS = 64  # the columns that say most about the decision or the group are kept
MAX_COLUMN_THRESHOLDS = 255  # on one column
MAX_TOTAL_THRESHOLDS = 3000  # on all columns together
MAX_GRID_COHORTS = 20_000  # a larger table is searched on a sample of about this size; only the last run sees it all

# Trees: dynamic programming. A small table gets every split at every level, and so an exact answer.
FIRST_SPLITS = 128  # splits tried at the top of two levels, each with the best of all splits below it
TOP_SPLIT_CHOICES = 8  # random choices of those, among which each tree picks one. Each takes a pass to set up.
BEAM_WORK = 15_000_000  # additions for one tree, roughly. More keep more splits at each level above the last two.
REGROW_WORK = (2_000_000, 800)  # the same for a tree or a branch that is only a start: a + b for each cohort
PRICE_NOISE = 0.1  # on each class's cost for such a start. With less they are all alike; with more they miss the goal.

# Trees, rule lists and scorecards: annealing. A temperature (a, b) is a + b sqrt(n) rows, for a table of n rows.
HOTTEST = (5.0, 0.06)  # where a run may start. A hotter one escapes more local optima, and forgets its start.
COLDEST = (0.1, 0.003)  # where a run may end
LIGHT_STEP_WORK = 60_000  # additions. Where a step takes fewer, a race has more runs.
HEAVY_STEP_WORK = 200_000  # where it takes more, the runs are shorter
MOST_REDRAWS = 0.85  # the share of steps with no random move, if counting the cohorts were all of a step's work
PENALTY_PER_PRICE = 2.0  # a run's first penalty on each cap, over the master's multiplier. At 1 the cap would not hold.
SURVIVING_SHARE = 0.6  # of a race's first runs, those that go on. The later rounds keep ever fewer.
KEPT_HISTOGRAM_NUMBERS = 500_000  # in the histograms that a run keeps. If it has too few, some slots share one.


@dataclass(frozen=True)
class Race:
    """The size of a race: `runs` annealing runs of `steps` steps, and as many again in each of `rounds`.

    Each round starts from fewer of the best layouts. Many short runs try more local optima than a few long ones, and a
    long one gets nearer to the limits. Up to `known_starts` of the first runs start from models in the pool.
    """

    runs: int
    rounds: int
    steps: int
    known_starts: int = 0


RESPONSE_RACE = Race(runs=2, rounds=0, steps=250)  # the response to the master's prices
HONEST_RACE = Race(runs=6, rounds=2, steps=500)
APPROACH_RACE = Race(runs=7, rounds=1, steps=320, known_starts=2)
IMPROVE_RACE = Race(runs=6, rounds=4, steps=380, known_starts=4)
DRAFT_RACE = Race(runs=9, rounds=1, steps=400)
REDRAFT_RACE = Race(runs=2, rounds=0, steps=260)

# Branch and bound, for one end at effort 1. The rules by which it stops early are in `rashomon/branching/prover.py`.
NODES = 20_000
NODES_UNDER_A_CAP = 34_000
WORK_PER_NODE = 50_000  # numbers read, on average. This ends a search whose nodes are slower than that.

# Exploring the set itself, at effort 1. A *pass* evaluates one logistic model's loss and gradient at every point.
EXPLORING_PASSES = 100_000  # for the rows of one set, with 10,000 points and 30 columns. A larger table gets fewer.
LOWER_LEVEL_SHARE = 0.04  # of that, for each of the smaller tolerances, which only the plot needs
MOST_NUMBERS = 8_000_000  # in the members, or in the tangents. Past that, rows stay open at any effort.
EXTREME_STEPS = 150  # for one row or one weight. Most take under ten.
# Searches for a model that flips rows which none has flipped yet, as (logistic, any other kind). The second are slower.
FLIPPING_ROUNDS = (160, 24)
IDLE_SHARE = 0.25  # they end early once this share of them in a row have flipped nothing new
RELIANCE_ROUNDS = 2  # steps towards the logistic model that relies most on a column, and least
REFITS = 64  # columns for which a model without them is sought afresh. A large table gets fewer.

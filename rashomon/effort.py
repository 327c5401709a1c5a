"""Every constant of effort in the search, with what it trades.

None of them bears on what is true: models are scored by the detector, and bounds by their certificates. More effort
gives tighter ranges and takes longer. `benchmarks/tightness.py` and `benchmarks/speed.py` measure the two sides.
"""

from dataclasses import dataclass, replace

# The schedule.
FULL_EFFORT_CELLS = 18  # in a larger panel each cell gains from its neighbours, and gets less work of its own
CLOSE_ENOUGH = 2.5e-4  # a model this near to the proved bound ends the search for it; a plot could not show the rest
# Under plain parity the proof ends most searches early. Under the other measures it seldom does, so only the goals at
# which a mixture is farthest ahead get a second try. Trying all takes twice as long.
POLISHED_A_CELL, FEWEST_POLISHED = 2 / 3, 4

# Proofs. Each round is a conic program, and stopping early gives a looser bound.
BUNDLE_ROUNDS = 20  # of splitting the points that share a variable; the prices are usually optimal well before
CUT_GAIN = 2e-6
CUT_PASSES = 40
CUT_ENOUGH = 2e-4
WARM_BUNDLES = 3
CUT_ROUNDS = 14  # of fitting a cut on the logistic loss to its goal; each is a Newton fit on all rows too

# The reduction. Each round asks the family for models and solves the master; stopping early gives a worse mixture.
REDUCTION_ROUNDS = 25  # reaching this is reported, since a better mixture may then exist
WORTHWHILE = 2e-4  # a round that gains less than this ends the reduction, or the fitting of a cut
COLUMNS_AT_ONCE = 24  # models newly shown to the master: more make a larger program, and fewer need more programs

# A detector that is not convex. Each round is a whole search against its stand-in, and lays new planes this share of
# the way inside the boundary. The first leave the most room, and the last make sure that something passes.
STAND_IN_ROUNDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
SKETCH_PLANES = 12  # laid before the first round, each by one linear program. They save rounds, and slow the walk.

# Logistic models: the response to prices.
ORACLE_POINTS = 4000  # or 2% of them if that is more. A smaller sample is faster, and follows the prices less well.
ORACLE_GAIN = 2e-5
ORACLE_FIT = 12
ORACLE_PASSES = 10
METRIC_EVERY = 3
ORACLE_TEMPERATURES = (0.4, 0.12)  # ever sharper sigmoids; each costs a dozen passes, and is nearer to the true cost

# Logistic models: smooth descent. A tuple lists the shares of rows that successive sigmoids blur. A wide one
# crosses valleys, a narrow one is accurate, and each costs one descent.
DESCENT_COHORTS = 2500  # or 2% of them if that is more. A smaller sample is faster, and its noise steers the step.
DESCENT_CLASS = 0
DESCENT_GAIN = 2e-4
DESCENT_STEPS = 20  # more would fit that noise, and the next sigmoid goes on from here in any case
FROM_AFAR = (0.28, 0.15, 0.08, 0.04, 0.02)
FROM_NEARBY = (0.12, 0.05, 0.02)
IN_A_PANEL = (0.1, 0.03)
ON_SMALL_SETS = (0.3, 0.1)
DRAFT_SHARES = (0.28, 0.15, 0.08)  # for a model that must hold on other rows, so none is narrow
REDRAFT_SHARES = (0.2, 0.12)

# Logistic models: when to try again.
SETTLED = 5e-4  # a try that gains less than this is not repeated
WITHIN_REACH = 0.01  # a slack that more annealing may well close; a larger one is mostly the model class's
UNUSED = 0.4  # a model whose score is below this share of delta was not held back by it, and needs no new descent

SMALL_MOVES=("afar","settle","coarse","roam","narrow")
MOVES=("narrow","afar","deepen","coarse")
LOSS_MOVES=("over","narrow","afar","over")
PATIENCE=[[[3,1],[4,2]],[[4,3],[8,6]]]
LONGEST=4
GAINED=5e-4
LAST_TRIES=4
NARROW=(.06,.04,.03,.02,.01)
HELD=(.06,.06,.04)
RELEASED=(.04,.02,.01)
COARSE=(.015,.04)
CB=.7
PAID=2
OVER=(.08,.06,.05,.04,.04,.03,.02)
CREDIT=(.05,.2)
EARLY=2
HOPE=.005
# Logistic models: annealing.
MOST_DIRECTIONS = 64  # of each sort in one walk. More reach more models, and each takes a product to set up.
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
    seen: int = 1280


FINISH = Cooling(heat=0.25, chill=0.04, stages=4, steps=5000)  # after a descent
DEEPEN = Cooling(heat=0.4, chill=0.05, stages=6, steps=9000, seen=1920)  # from the best model
LAST_ROWS = Cooling(heat=0.7, chill=0.07, stages=20, steps=10_000, seen=2560)  # where the proof is within reach
ROAM = Cooling(heat=1.2, chill=0.08, stages=5, steps=4500)  # a small set is rugged, but a walk sees all of it
SETTLE = replace(ROAM, heat=0.6)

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

DESCENT_GAIN=2e-5;DESCENT_STEPS=28;HOPE=.01;SMALL_MOVES=('afar','settle','narrow','roam');MOVES=('narrow','afar','deepen');LOSS_MOVES=('narrow','over','deepen','narrow','afar');WARM_BUNDLES=8;NARROW=(.07,.05,.03,.015)
FLAT=0;LD=64;LA=64
DMIN=0;DK=1e9;DEVERY=1
DEVERY=3;DMIN=1200;DK=6;PATIENCE[0][1]=[4,3];GAINED=3e-4;FINISH=Cooling(.25,.04,3,6000,768);DEEPEN=Cooling(.4,.05,4,10000,1024)
RE=1;CHECKER=1;RAW=1;PP=2.5;LAST_TRIES=3;LAST_ROWS=Cooling(.7,.07,12,12000,1536)
RE=2;RAW=0;PP=1.6;COLUMNS_AT_ONCE=16;UNUSED=0
UH=.4;UNUSED2=.3;EXTRA=4;FAR_BEHIND=.002;ON_SMALL_SETS=(.25,.1,.04);IN_A_PANEL=(.12,.05,.02)

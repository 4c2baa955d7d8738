"""Validation of 325,000 simulated people beside R. Both sides are timed with the data in memory.

Our time is the whole of cairs_validate for one analysis, so a regression includes the model without
the score, the tests and the C of the fitted model.
"""

from dataclasses import replace

from harness import Bench, agree, case, dataset, program

PEOPLE = 325_000
RESAMPLES = 500
LOOPED = 5  # R's resamples that are timed; the rest take as long
HORIZON = 3652.5
COVARIATES = ["age", "sex", *(f"pc{number}" for number in range(1, 11))]
TERMS = " + ".join(["score", *COVARIATES])
ADJUSTED = {"score": "score", "covariate": ",".join(COVARIATES)}


def compare(
    bench: Bench,
    statistic: str,
    options: dict[str, object],
    peer: tuple[str, str, str],
    target: float,
    loops: float = 1,
) -> None:
    """Time both sides and check the answer. `peer` is a name, R to time, and R for its answer."""
    name, timed, answer = peer
    cohort = dataset("outcomes.tsv", [program("validate"), PEOPLE, "outcomes.tsv"])
    script = f"""
        suppressMessages({{library(survival); library(riskRegression)}})
        d <- as.data.frame(data.table::fread(commandArgs(TRUE)[1]))
        cat(system.time(fit <- {timed})[["elapsed"]], sprintf("%.17g", {answer}))"""
    theirs = bench.peer(name, f"validate-{statistic}", ["Rscript", "-e", script, cohort])
    words = [word for pair in {**options, "threads": bench.threads}.items() for word in pair]
    ours = bench.ours([program("validate"), PEOPLE, *words]).inner()
    larger = bench.ours([program("validate"), 10 * PEOPLE, *words]).inner()
    if theirs:
        found = dict(line.split() for line in ours.output.splitlines()[1:])
        agree(statistic, float(found[statistic]), float(theirs.output.split()[1]), 1e-7)
        theirs = replace(theirs, seconds=theirs.inner().seconds * loops)
    note = f"ten times the people take {larger.seconds / ours.seconds:.1f} times as long"
    bench.report(f"validate {statistic}", ours, theirs, target, note=note)


@case("validate-cox")
def validate_cox(bench: Bench) -> None:
    """Cox regression on 13 columns."""
    fit = f"coxph(Surv(time, event == 1) ~ {TERMS}, d)"
    options = {"analysis": "hazard", "time": "time", **ADJUSTED}
    compare(bench, "hazard_ratio", options, ("coxph", fit, "exp(coef(fit)[1] * sd(d$score))"), 10)


@case("validate-logistic")
def validate_logistic(bench: Bench) -> None:
    """Logistic regression on 13 columns."""
    fit = f"glm(case ~ {TERMS}, binomial, d)"
    options = {"analysis": "odds", "event": "case", **ADJUSTED}
    compare(bench, "odds_ratio", options, ("glm", fit, "exp(coef(fit)[2] * sd(d$score))"), 10)


@case("validate-concordance")
def validate_concordance(bench: Bench) -> None:
    """Harrell's C with its standard error."""
    fit = "concordance(Surv(time, event == 1) ~ risk, d, reverse = TRUE)"
    options: dict[str, object] = {"analysis": "concordance", "time": "time", "risk": "risk"}
    compare(bench, "c_index", options, ("concordance", fit, "fit$concordance"), 15)


@case("validate-bootstrap")
def validate_bootstrap(bench: Bench) -> None:
    """500 resamples of the time-dependent AUC."""
    loop = f"""{{
        auc <- function(d) Score(list(d$risk), Hist(time, event) ~ 1, d, times = {HORIZON},
            cause = 1, metrics = "auc", se.fit = FALSE, null.model = FALSE)$AUC$score$AUC
        d <- d[c("time", "event", "risk")]
        replicate({LOOPED}, auc(list2DF(lapply(d, `[`, sample(nrow(d), replace = TRUE)))))}}"""
    options = {"analysis": "auc", "time": "time", "risk": "risk", "horizon": HORIZON}
    peer = (f"Score, {LOOPED} scaled", loop, "auc(d)")
    compare(bench, "auc", options | {"bootstrap": RESAMPLES}, peer, 100, RESAMPLES / LOOPED)

"""Validation of 325,000 simulated people beside R. Both sides are timed with the data in memory.

Our time is the whole of cairs_validate for one analysis, so a regression includes the model without
the score, the tests and the C of the fitted model.
"""

from dataclasses import replace
from pathlib import Path

from harness import CAIRS, Bench, Timing, agree, case, dataset, program

PEOPLE = 325_000
RESAMPLES = 500
LOOPED = 5  # R's resamples that are timed; the rest take as long
HORIZON = 3652.5
COVARIATES = ["age", "sex", *(f"pc{number}" for number in range(1, 11))]
TERMS = " + ".join(["score", *COVARIATES])
ADJUSTED = {"score": "score", "covariate": ",".join(COVARIATES)}
TIMED = {"time": "time", "horizon": HORIZON}
ANALYSES: dict[str, dict[str, object]] = {
    "hazard_ratio": {"analysis": "hazard", "time": "time", **ADJUSTED},
    "odds_ratio": {"analysis": "odds", "event": "case", **ADJUSTED},
    "c_index": {"analysis": "concordance", "time": "time", "risk": "risk"},
    "auc": {"analysis": "auc", "risk": "risk", "bootstrap": RESAMPLES, **TIMED},
}
MOST_GROWTH = 15  # sorting and the cache take a little more than ten


def cohort_file(people: int) -> Path:
    """The cohort as text."""
    name = f"follow-up-{people}.tsv"
    return dataset(name, [program("validate"), people, name])


def in_memory(bench: Bench, people: int, options: dict[str, object]) -> Timing:
    """Time the call alone."""
    words = [word for pair in {**options, "threads": bench.threads}.items() for word in pair]
    return bench.ours([program("validate"), people, *words]).inner()


def whole_command(bench: Bench, people: int) -> Timing:
    """Time every analysis of two risks and a score, from the file to the table and the page."""
    flags = [f"--{name}={value}" for name, value in {**TIMED, **ADJUSTED}.items()]
    flags += ["--risk=clinical", "--risk=risk", "--report=report.html", "-o", "statistics.tsv"]
    return bench.ours([CAIRS, "validate", cohort_file(people), *flags, "--threads", bench.threads])


def compare(
    bench: Bench,
    statistic: str,
    peer: tuple[str, str, str],
    target: float,
    loops: float = 1,
) -> None:
    """Time both sides and check the answer. `peer` is a name, R to time, and R for its answer."""
    name, timed, answer = peer
    cohort = cohort_file(PEOPLE)
    script = f"""
        suppressMessages({{library(survival); library(riskRegression)}})
        d <- as.data.frame(data.table::fread(commandArgs(TRUE)[1]))
        cat(system.time(fit <- {timed})[["elapsed"]], sprintf("%.17g", {answer}))"""
    theirs = bench.peer(name, f"validate-{statistic}", ["Rscript", "-e", script, cohort])
    ours = in_memory(bench, PEOPLE, ANALYSES[statistic])
    if theirs:
        found = dict(line.split() for line in ours.output.splitlines()[1:])
        agree(statistic, float(found[statistic]), float(theirs.output.split()[1]), 1e-7)
        theirs = replace(theirs, seconds=theirs.inner().seconds * loops)
    bench.report(f"validate {statistic}", ours, theirs, target)


@case("validate-cox")
def validate_cox(bench: Bench) -> None:
    """Cox regression on 13 columns."""
    fit = f"coxph(Surv(time, event == 1) ~ {TERMS}, d)"
    compare(bench, "hazard_ratio", ("coxph", fit, "exp(coef(fit)[1] * sd(d$score))"), 10)


@case("validate-logistic")
def validate_logistic(bench: Bench) -> None:
    """Logistic regression on 13 columns."""
    fit = f"glm(case ~ {TERMS}, binomial, d)"
    compare(bench, "odds_ratio", ("glm", fit, "exp(coef(fit)[2] * sd(d$score))"), 10)


@case("validate-concordance")
def validate_concordance(bench: Bench) -> None:
    """Harrell's C with its standard error."""
    fit = "concordance(Surv(time, event == 1) ~ risk, d, reverse = TRUE)"
    compare(bench, "c_index", ("concordance", fit, "fit$concordance"), 15)


@case("validate-bootstrap")
def validate_bootstrap(bench: Bench) -> None:
    """500 resamples of the time-dependent AUC."""
    loop = f"""{{
        auc <- function(d) Score(list(d$risk), Hist(time, event) ~ 1, d, times = {HORIZON},
            cause = 1, metrics = "auc", se.fit = FALSE, null.model = FALSE)$AUC$score$AUC
        d <- d[c("time", "event", "risk")]
        replicate({LOOPED}, auc(list2DF(lapply(d, `[`, sample(nrow(d), replace = TRUE)))))}}"""
    peer = (f"Score, {LOOPED} scaled", loop, "auc(d)")
    compare(bench, "auc", peer, 100, RESAMPLES / LOOPED)


@case("validate-command")
def validate_command(bench: Bench) -> None:
    """The whole command with its defaults, which no one R function matches."""
    note = "two risks, a score, 12 covariates and the report"
    bench.report("validate, every analysis", whole_command(bench, PEOPLE), None, None, note=note)


@case("validate-scaling")
def validate_scaling(bench: Bench) -> None:
    """Ten times the people cost about ten times the time."""
    for name in (*ANALYSES, "command"):
        few, many = (
            in_memory(bench, people, ANALYSES[name])
            if name in ANALYSES
            else whole_command(bench, people)
            for people in (PEOPLE // 10, PEOPLE)
        )
        label = f"validate {name}, 10x people"
        growth = many.seconds / few.seconds
        note = f"{growth:.1f}x the time of {PEOPLE // 10:,}; at most {MOST_GROWTH}x"
        bench.report(label, many, None, None, note=note)
        if growth > MOST_GROWTH:
            bench.missed.append(label)

# What R makes of a cohort, as "name value" lines, for test_validate.py.
suppressMessages({
  library(survival)
  library(riskRegression)
})
cohort <- read.delim(commandArgs(trailingOnly = TRUE)[1])
horizon <- 60
say <- function(name, values) cat(name, sprintf("%.17g", values), "\n")
cohort$z <- as.vector(scale(cohort$score))
cohort$outcome <- cohort$event == 1
cohort$early <- cohort$outcome & cohort$time <= horizon
tight <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 50)
exact <- glm.control(epsilon = 1e-15, maxit = 100)

johansen <- function(people, at = horizon) {
  found <- summary(survfit(Surv(time, factor(event, 0:2)) ~ 1, people), times = at, extend = TRUE)
  c(found$pstate[2], found$std.err[2], found$pstate[3], found$std.err[3])
}
kaplan <- function(people, at = horizon) {
  fit <- survfit(Surv(time, outcome) ~ 1, people, conf.type = "log-log")
  found <- summary(fit, times = at)
  c(1 - found$surv, found$std.err, 1 - found$upper, 1 - found$lower)
}
say("observed_risk", johansen(cohort)[1:2])
say("competing_risk", johansen(cohort)[3:4])
say("observed_risk_km", kaplan(cohort))
say("curve_at_30", c(johansen(cohort, 30)[c(1, 3)], kaplan(cohort, 30)[c(1, 3, 4)]))

pair <- concordance(
  coxph(Surv(time, outcome) ~ old, cohort), coxph(Surv(time, outcome) ~ new, cohort)
)
contrast <- c(-1, 1)
say("c_index", c(pair$concordance[2], sqrt(pair$var[2, 2])))
say("c_index_difference", c(diff(pair$concordance), sqrt(contrast %*% pair$var %*% contrast)))

scored <- Score(
  list(old = cohort$old, new = cohort$new), Hist(time, event) ~ 1,
  data = cohort, times = horizon, cause = 1, null.model = FALSE
)
say("auc", unlist(scored$AUC$score[2, c("AUC", "se")]))
say("auc_difference", unlist(scored$AUC$contrasts[1, c("delta.AUC", "se")]))
say("brier", unlist(scored$Brier$score[2, c("Brier", "se")]))
say("brier_difference", unlist(scored$Brier$contrasts[1, c("delta.Brier", "se")]))

# Censoring a little late puts events first at a tie.
censoring <- survfit(Surv(time + 0.25 * (event == 0), event == 0) ~ 1, cohort)
uncensored <- stepfun(censoring$time, c(1, censoring$surv))
cohort$weight <- ifelse(
  cohort$time > horizon, 1 / uncensored(horizon + 0.5), (cohort$event > 0) / uncensored(cohort$time)
)
high <- cohort$new >= 0.2
say("sensitivity", weighted.mean(high, cohort$weight * cohort$early))
say("specificity", weighted.mean(!high, cohort$weight * !cohort$early))
say("ppv", weighted.mean(cohort$early, cohort$weight * high))
say("npv", weighted.mean(!cohort$early, cohort$weight * !high))
say("net_benefit", mean(cohort$weight * high * ifelse(cohort$early, 1, -0.2 / 0.8)))
weighted <- function(formula) {
  coef(glm(formula, quasibinomial, cohort, weights = cohort$weight, control = exact))
}
say("calibration_intercept", weighted(early ~ offset(qlogis(new))))
say("calibration_slope", weighted(early ~ qlogis(new))[2])
decile <- findInterval(cohort$new, quantile(cohort$new, 1:9 / 10), left.open = TRUE)
say("calibration_wald", sum(sapply(split(cohort, decile), function(people) {
  observed <- johansen(people)
  ((observed[1] - mean(people$new)) / observed[2])^2
})))
say("odds_ratio", exp(weighted(early ~ z + age + site)[2]))

cuts <- c(0.05, 0.075, 0.2)
improvement <- function(move, risk) {
  part <- function(way) mean(move == way) * c(risk(cohort[move == way, ])[1], 1)
  net <- part(1) - part(-1)
  net[1] / risk(cohort)[1] + (net[1] - net[2]) / (1 - risk(cohort)[1])
}
moves <- sign(findInterval(cohort$new, cuts) - findInterval(cohort$old, cuts))
say("nri", improvement(moves, johansen))
say("nri_km", improvement(moves, kaplan))
say("nri_continuous", improvement(sign(cohort$new - cohort$old), johansen))

full <- coxph(Surv(time, outcome) ~ z + age + site + strata(sex), cohort, control = tight)
reduced <- coxph(Surv(time, outcome) ~ age + site + strata(sex), cohort, control = tight)
say("hazard_ratio", c(exp(coef(full)[1]), sqrt(full$var[1, 1]), exp(confint(full)[1, ])))
say("likelihood_ratio", 2 * (full$loglik[2] - reduced$loglik[2]))
say("schoenfeld", cox.zph(full)$table["z", "chisq"])
say("schoenfeld_global", cox.zph(full)$table["GLOBAL", "chisq"])
say("log_rank", survdiff(Surv(pmin(time, horizon), early) ~ site, cohort)$chisq)

band <- cohort[cohort$old >= 0.05 & cohort$old < 0.2, ]
band$up <- band$new >= 0.2
split <- coxph(Surv(pmin(time, horizon), early) ~ up, band, control = tight)
say("split_hazard_ratio", c(exp(coef(split)), sqrt(split$var)))
say("split_log_rank", survdiff(Surv(pmin(time, horizon), early) ~ up, band)$chisq)
say("split_high_risk", johansen(band[band$up, ])[1:2])
say("split_low_risk_km", kaplan(band[!band$up, ]))
say("number_needed_to_screen", 1 / (mean(band$up) * johansen(band[band$up, ])[1] * 0.25))

cohort$stratum <- floor(7 * (rank(cohort$score) - 1) / nrow(cohort))
ends <- cohort[cohort$stratum %in% c(3, 6), ]
top <- coxph(Surv(pmin(time, horizon), early) ~ I(stratum == 6), ends, control = tight)
say("top_stratum", exp(c(coef(top), confint(top))))

effects <- sapply(split(cohort, cohort$site), function(people) {
  fit <- coxph(Surv(time, outcome) ~ scale(score) + age + strata(sex), people, control = tight)
  c(coef(fit)[1], fit$var[1, 1])
})
precision <- 1 / effects[2, ]
fixed <- lm(effects[1, ] ~ 1, weights = precision)
between <- (deviance(fixed) - 2) / (sum(precision) - sum(precision^2) / sum(precision))
say("hazard_ratio_fixed", c(exp(coef(fixed)), sum(precision)^-0.5))
say("hazard_ratio_heterogeneity", deviance(fixed))
say("hazard_ratio_i2", 1 - 2 / deviance(fixed))
say("hazard_ratio_random", exp(weighted.mean(effects[1, ], 1 / (effects[2, ] + max(between, 0)))))

ranks <- sapply(split(cohort, cohort$site), function(people) {
  found <- concordance(Surv(time, outcome) ~ new, people, reverse = TRUE)
  c(qlogis(found$concordance), (found$concordance * (1 - found$concordance))^2 / found$var)
})
say("c_index_fixed", plogis(weighted.mean(ranks[1, ], ranks[2, ])))
fifth <- floor(5 * (rank(cohort$score) - 1) / nrow(cohort))
say("quintile_log_rank", survdiff(Surv(pmin(time, horizon), early) ~ fifth, cohort)$chisq)

# The same people with a case-control outcome.
logistic <- function(formula, people = cohort) glm(formula, binomial, people, control = exact)
with_score <- logistic(case ~ z + age + site)
without <- logistic(case ~ age + site)
nagelkerke <- function(fit) {
  count <- nrow(cohort)
  expm1((fit$deviance - fit$null.deviance) / count) / expm1(-fit$null.deviance / count)
}
liability <- function(fit) var(predict(fit)) / (var(predict(fit)) + pi^2 / 3)
say("plain_odds_ratio", c(exp(coef(with_score)[2]), sqrt(vcov(with_score)[2, 2])))
say("plain_likelihood_ratio", without$deviance - with_score$deviance)
say("plain_nagelkerke_r2", nagelkerke(with_score) - nagelkerke(without))
say("plain_liability_r2", liability(with_score) - liability(without))
ranked <- concordance(with_score)
say("plain_adjusted_c_index", c(ranked$concordance, sqrt(ranked$var)))
say("plain_calibration_slope", summary(logistic(case ~ qlogis(new)))$coefficients[2, 1:2])
level <- logistic(case ~ offset(qlogis(new)))
say("plain_calibration_intercept", summary(level)$coefficients[1, 1:2])
expected <- tapply(cohort$new, decile, sum)
misses <- (tapply(cohort$case, decile, sum) - expected)^2
say("plain_calibration_chi_square", sum(misses / (expected * (1 - expected / table(decile)))))
plain_moves <- function(cases) mean(moves[cohort$case == cases])
say("plain_nri", plain_moves(1) - plain_moves(0))
plain <- Score(list(old = cohort$old, new = cohort$new), case ~ 1, cohort, metrics = "auc")
say("plain_auc", unlist(plain$AUC$score[2, c("AUC", "se")]))
say("plain_auc_difference", unlist(plain$AUC$contrasts[1, c("delta.AUC", "se")]))

share <- rank(-cohort$score) / nrow(cohort)
say("tail_odds", sapply(1:400, function(step) {
  people <- cohort[share <= step / 1000 + 1e-9 | (share > 0.4 & share <= 0.6), ]
  x <- model.matrix(~ I(rank(-score) <= step * nrow(cohort) / 1000) + age + site, people)
  exp(suppressWarnings(glm.fit(x, people$case, family = binomial()))$coefficients[2])
}))

# The peers of selection.c, on the same file. Prints the seconds taken, and then the answer.
# Arguments: FILE ROWS COLUMNS FORCED METHOD [NUMBER...]
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
columns <- as.integer(arguments[3])
forced <- as.integer(arguments[4])
numbers <- as.numeric(arguments[-(1:5)])
cells <- matrix(readBin(arguments[1], "double", rows * (columns + 1)), rows)
y <- cells[, 1]
x <- cells[, -1]
colnames(x) <- paste0("x", seq_len(columns))
cohort <- data.frame(y, x)
factors <- as.numeric(seq_len(columns) > forced)
# glmnet rescales the penalty factors to average 1.
rescale <- mean(factors)

cross_validate <- function(...) {
  glmnet::cv.glmnet(x, y,
    family = "binomial", alpha = numbers[1], type.measure = "auc", standardize = FALSE,
    penalty.factor = factors, foldid = (seq_len(rows) - 1) %% 10 + 1, ...
  )
}

methods <- list(
  # NUMBER is the mixing ratio.
  choose = function() cbind(max(cross_validate()$cvm)),
  # The mixing ratio, and then the penalties.
  path = function() {
    fit <- cross_validate(lambda = numbers[-1] * rescale, thresh = 1e-14, maxit = 1e7)
    cbind(numbers[-1], fit$cvm, t(as.matrix(coef(fit$glmnet.fit))))
  },
  stepwise = function() {
    full <- glm(y ~ ., binomial, cohort)
    scope <- list(lower = reformulate(c("1", colnames(x)[seq_len(forced)])), upper = formula(full))
    fit <- MASS::stepAIC(full, scope, direction = "both", trace = 0)
    kept <- coef(fit)[c("(Intercept)", colnames(x))]
    rbind(c(nrow(fit$anova) - 1, AIC(fit), ifelse(is.na(kept), 0, kept)))
  },
  # One fit of the columns that the numbers name, as stepAIC makes for each move.
  refit = function() cbind(glm.fit(cbind(1, x[, numbers]), y, family = binomial())$aic)
)

invisible(loadNamespace("glmnet"))
seconds <- system.time(answer <- methods[[arguments[5]]]())[["elapsed"]]
cat(seconds, "\n")
write.table(format(answer, digits = 17), quote = FALSE, row.names = FALSE, col.names = FALSE)

# Printing and plotting.

print.cairs_table <- function(x, rows = 20, digits = 4, ...) {
  print(utils::head(as.data.frame(x), rows), digits = digits, ...)
  if (nrow(x) > rows) cat("... and", nrow(x) - rows, "more rows\n")
  writeLines(notes(x))
  if (length(attachments(x))) cat("Attachments:", toString(names(attachments(x))), "\n")
  invisible(x)
}

print.cairs_model <- function(x, ...) {
  facts <- model_describe(x)
  writeLines(formatDL(facts$field, facts$value, style = "list"))
  invisible(x)
}

print.cairs_dosages <- function(x, ...) {
  cat("Dosages of", length(x$samples), "people at", nrow(x$variants), "variants\n")
  invisible(x)
}

# Calls a plotting function with defaults that the caller's arguments override.
draw <- function(how, defaults, ...) {
  if (!any(is.finite(defaults$x))) refuse("there is no value to plot")
  do.call(how, utils::modifyList(defaults, list(...)))
}

colours_of <- function(groups) grDevices::hcl.colors(max(nlevels(groups), 2), "Dark 3")

scatter <- function(defaults, groups, ...) {
  colours <- colours_of(groups)
  draw(graphics::plot, c(defaults, list(col = colours[groups], pch = 20)), ...)
  graphics::legend("topleft", levels(groups), col = colours, pch = 20, bty = "n")
}

plot.cairs_score <- function(x, score = names(x)[2], ...) {
  draw(graphics::hist, list(x = x[[score]], main = NULL, xlab = score, ylab = "People"), ...)
  invisible(x)
}

plot.cairs_ancestry <- function(x, pcs = c(1, 2), ...) {
  fractions <- as.matrix(x[intersect(c("afr", "amr", "eas", "eur", "sas"), names(x))])
  largest <- factor(toupper(colnames(fractions))[max.col(fractions, "first")])
  axes <- paste0("pc", pcs)
  labels <- list(xlab = toupper(axes[1]), ylab = toupper(axes[2]))
  scatter(c(list(x = x[[axes[1]]], y = x[[axes[2]]]), labels), largest, ...)
  invisible(x)
}

plot.cairs_risk <- function(x, ...) {
  clinical <- list(x = 100 * x$clinical_risk, xlab = "Clinical risk (%)")
  if (all(is.na(x$integrated_risk))) {
    draw(graphics::hist, c(clinical, list(main = NULL, ylab = "People")), ...)
    return(invisible(x))
  }
  categories <- factor(x$category, unique(x$category[order(x$integrated_risk, na.last = NA)]))
  integrated <- list(y = 100 * x$integrated_risk, ylab = "Risk with the score (%)", log = "xy")
  scatter(c(clinical, integrated), categories, ...)
  graphics::abline(0, 1, lty = 2)
  invisible(x)
}

plot.cairs_validation <- function(x, statistic = "auc", ...) {
  shown <- x[x$statistic == statistic & !is.na(x$estimate), ]
  if (!nrow(shown)) refuse("there is no estimate of ", statistic)
  labels <- paste(shown$group, shown$model, sep = ": ")
  places <- rev(seq_along(labels))
  before <- graphics::par(mai = c(1, max(graphics::strwidth(labels, "inches")) + 0.4, 0.4, 0.4))
  on.exit(graphics::par(before))
  draw(graphics::plot, list(
    x = shown$estimate, y = places, xlab = statistic, ylab = "", yaxt = "n", pch = 15,
    xlim = range(shown$estimate, shown$lower, shown$upper, finite = TRUE),
    ylim = c(0.5, length(places) + 0.5)
  ), ...)
  graphics::segments(shown$lower, places, shown$upper, places)
  graphics::axis(2, places, labels, las = 1, tick = FALSE)
  invisible(x)
}
